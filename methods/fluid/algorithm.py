"""FLUID's Algorithm 1, for a batch of images with one direction each."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from methods.base import Progress
from methods.faces.randomness import PerImageRandom
from methods.fluid.chain import Chain, Edit
from methods.fluid.edits import linear_edit, tangent_edit
from methods.fluid.parameters import LinearParameters, TangentParameters

Watcher = Callable[[Tensor], None]
"""Called with the edited z of a batch, at the start and after each step."""
OPTIMISERS = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}


def _edit_by(direction: Tensor, p: LinearParameters | TangentParameters) -> Edit:
    if isinstance(p, LinearParameters):
        return lambda z: linear_edit(z, direction, p.strength)
    return lambda z: tangent_edit(z, direction, p.normalise_tangent, p.detach_angle, p.max_angle)


@torch.enable_grad()
def substitute_identity(
    images: Tensor,
    chain: Chain,
    total_loss: Callable[[Tensor], Tensor],
    p: LinearParameters | TangentParameters,
    random: PerImageRandom,
    progress: Progress,
    watcher: Watcher | None = None,
) -> Tensor:
    latent = chain.invert(images, random)  # Eq. 6
    start = functional.normalize(random.normal([latent.z[0].numel()])) * p.init_norm
    direction = start.reshape(latent.z.shape).requires_grad_()
    optimiser = OPTIMISERS[p.optimiser]([direction], lr=p.lr)
    best, edit = _BestSoFar(images), _edit_by(direction, p)  # Eq. 7, or 12 and 13

    for step in range(p.opt_steps):
        if watcher:
            watcher(edit(latent.z).detach())
        edited = chain.decode(latent, edit)  # Eq. 8
        losses = total_loss(edited)  # Eq. 17
        best.offer(edited, losses)
        optimiser.zero_grad()
        # A sum and not a mean, so that an image's gradient is the same in any batch.
        torch.autograd.backward(losses.sum())  # Eq. 11
        optimiser.step()
        progress((step + 1) / p.opt_steps)

    with torch.no_grad():
        if watcher:
            watcher(edit(latent.z))
        edited = chain.decode(latent, edit)
        if p.keep == "last":
            return edited
        best.offer(edited, total_loss(edited))
        return best.images


class _BestSoFar:
    def __init__(self, like: Tensor) -> None:
        # NaN and not the source, so that a loss that is never finite fails the image.
        self.images = torch.full_like(like, torch.nan)
        self._losses = torch.full((len(like),), torch.inf, device=like.device)

    def offer(self, images: Tensor, losses: Tensor) -> None:
        better = losses < self._losses
        self.images[better], self._losses[better] = images.detach()[better], losses.detach()[better]
