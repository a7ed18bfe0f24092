"""The three guidance losses (the paper's "reagents"). Each gives one value for each image."""

import torch
from torch import Tensor
from torch.nn import functional

from facemodels.class_names import ATTRIBUTES
from facemodels.protocols import AttributeGuidance, IdentityGuidance, TraitGuidance
from methods.faces.randomness import PerImageRandom
from methods.fluid.appearance import AppearanceLoss
from methods.fluid.parameters import EditParameters


def identity_loss(source: Tensor, output: Tensor) -> Tensor:
    """FLUID, Eq. 14."""
    return torch.exp(-torch.linalg.vector_norm(source - output, dim=1))


def normalised_kl(target: Tensor, logits: Tensor) -> Tensor:
    """FLUID, Eq. 15, with each vector scaled to sum to 1; unscaled, all ones minimise it."""
    log_output = functional.logsigmoid(logits).log_softmax(1)
    return functional.kl_div(log_output, functional.normalize(target, p=1), reduction="none").sum(1)


def bernoulli_kl(target: Tensor, logits: Tensor, weights: Tensor) -> Tensor:
    """Eq. 15 with each attribute as a distribution over present and absent."""
    present = functional.kl_div(functional.logsigmoid(logits), target, reduction="none")
    absent = functional.kl_div(functional.logsigmoid(-logits), 1 - target, reduction="none")
    return ((present + absent) * weights).mean(1)


def mask_loss(source: Tensor, output: Tensor, face_mask: Tensor, squared: bool) -> Tensor:
    """FLUID, Eq. 16, as a mean over pixels: their sum would swamp the other losses."""
    error = (source - output).square() if squared else (source - output).abs()
    return (error * (1 - face_mask)).sum(1).mean((1, 2))


def _shifted(images: Tensor, widths: Tensor) -> Tensor:
    unmoved = torch.eye(2, device=images.device).expand(len(images), 2, 2)
    transform = torch.cat([unmoved, 2 * widths[:, :, None]], dim=2)
    grid = functional.affine_grid(transform, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


class GuidanceLosses:
    """Holds F_x, A_x and M for a batch of sources, and scores candidates against them."""

    def __init__(
        self,
        sources: Tensor,
        identity: IdentityGuidance,
        attributes: AttributeGuidance,
        parameters: EditParameters,
        random: PerImageRandom,
        traits: TraitGuidance | None = None,
    ) -> None:
        self._identity, self._attributes = identity, attributes
        self._sources, self._parameters, self._random = sources, parameters, random
        with torch.no_grad():
            self._embeddings = identity.identity(sources)
            self._targets = attributes.attribute_logits(sources).sigmoid()
            self._face_mask = attributes.face_mask(sources)
            self._appearance = AppearanceLoss(sources, traits, parameters)
        self._weights = torch.ones(len(ATTRIBUTES), device=sources.device)
        for name, probability in parameters.pin.items():
            self._targets[:, ATTRIBUTES.index(name)] = probability
            self._weights[ATTRIBUTES.index(name)] = parameters.pin_weight

    def __call__(self, outputs: Tensor) -> Tensor:
        """FLUID, Eq. 17."""
        p = self._parameters
        seen = outputs.clamp(-1, 1)  # as it will be saved
        if p.jitter:
            # A pattern that fools a loss network rarely survives a shift; a changed face does.
            seen = _shifted(seen, p.jitter * self._random.uniform([2]))
        logits = self._attributes.attribute_logits(seen)
        attribute = (
            normalised_kl(self._targets, logits)
            if p.attr_loss == "normalised-kl"
            else bernoulli_kl(self._targets, logits, self._weights)
        )
        attribute = attribute + self._appearance(outputs)
        identity = identity_loss(self._embeddings, self._identity.identity(seen))
        outside = mask_loss(self._sources, outputs, self._face_mask, p.mask_loss == "squared")
        return p.lambda_id * identity + p.lambda_attr * attribute + p.lambda_mask * outside
