"""FLUID on photos: cut out what is edited, edit it in batches, and put it back."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image

from facemodels.alignment import PORTRAIT, Placement, crop
from facemodels.fingerprint import hash_values
from facemodels.images import hash_pixels
from facemodels.protocols import AttributeReagent, IdentityReagent
from facemodels.tensors import to_images, to_tensor
from methods.base import Context, ParameterError, Photo, Progress
from methods.fluid.algorithm import substitute_identity
from methods.fluid.blending import blend_back
from methods.fluid.chain import Chain
from methods.fluid.losses import ReagentLosses
from methods.fluid.parameters import ChainParameters, LinearParameters, TangentParameters
from methods.fluid.randomness import PerImageRandom

LANCZOS = Image.Resampling.LANCZOS


class Fluid:
    """The class of `parameters` chooses the edit: linear, tangent or none."""

    def __init__(self, parameters: ChainParameters, context: Context) -> None:
        self._parameters, self._context = parameters, context
        catalogue, roles = context.catalogue, context.roles
        prior_name = parameters.prior or roles["prior"]
        prior = catalogue.prior(prior_name)
        if parameters.t_start >= len(prior.alphas_cumprod):
            raise ParameterError(
                f"t_start must be below the prior's {len(prior.alphas_cumprod)} training steps."
            )
        if parameters.frame == "aligned" and prior.size[0] != prior.size[1]:
            raise ParameterError("frame=aligned needs a square prior. Use -p frame=whole.")
        self._size, self._chain = prior.size, Chain(prior, parameters)
        self._identity = catalogue.get(roles["identity_loss"], IdentityReagent)
        self._attributes = catalogue.get(roles["attribute_loss"], AttributeReagent)
        self.models = {
            Path(prior_name).name: prior.fingerprint,
            roles["identity_loss"]: self._identity.fingerprint,
            roles["attribute_loss"]: self._attributes.fingerprint,
        }
        edits = isinstance(parameters, LinearParameters | TangentParameters)
        self.seen = sorted({roles["identity_loss"], roles["attribute_loss"]}) if edits else []

    def deidentify(self, photos: Sequence[Photo], progress: Progress) -> list[Image.Image]:
        if self._parameters.frame == "aligned":
            return self._face_by_face(photos, progress)
        frames = [photo.image.resize(self._size, LANCZOS) for photo in photos]
        edited = self._edit(frames, [self._seeds(photo)[0] for photo in photos], progress)
        return [
            frame.resize(photo.image.size, LANCZOS)
            for frame, photo in zip(edited, photos, strict=True)
        ]

    def _face_by_face(self, photos: Sequence[Photo], progress: Progress) -> list[Image.Image]:
        faces = [
            (index, Placement.fit(face.points, PORTRAIT), seed)
            for index, photo in enumerate(photos)
            for face, seed in zip(photo.faces, self._seeds(photo), strict=True)
        ]
        faces.reverse()  # a subject is pasted last, over any neighbour's patch
        crops = [crop(photos[index].image, at, self._size[0]) for index, at, _ in faces]
        edited = self._edit(crops, [seed for _, _, seed in faces], progress)
        outputs = [photo.image for photo in photos]
        for (index, at, _), before, after in zip(faces, crops, edited, strict=True):
            # Both outlines: the old face must be covered, and the new one must not be cut.
            masks = self._attributes.face_mask(self._on_device([before, after]))
            face_mask = masks.amax(dim=(0, 1)).double().cpu().numpy()
            outputs[index] = blend_back(outputs[index], before, after, face_mask, at)
        return outputs

    def _seeds(self, photo: Photo) -> list[int]:
        """One for each face, from the run's seed and the pixels, whatever the file is called."""
        pixels = hash_pixels(photo.image)
        hashes = (hash_values(self._context.seed, pixels, i) for i in range(len(photo.faces)))
        return [int(each[:15], 16) for each in hashes]

    def _edit(
        self, images: Sequence[Image.Image], seeds: Sequence[int], progress: Progress
    ) -> list[Image.Image]:
        edited: list[Image.Image] = []
        for start in range(0, len(images), self._context.batch_size):
            part = slice(start, start + self._context.batch_size)

            def report(share: float, part: slice = part) -> None:
                progress((part.start + share * len(images[part])) / len(images))

            edited += to_images(
                self._edit_batch(self._on_device(images[part]), seeds[part], report)
            )
        return edited

    def _edit_batch(
        self, images: torch.Tensor, seeds: Sequence[int], progress: Progress
    ) -> torch.Tensor:
        p, random = self._parameters, PerImageRandom(seeds, images.device)
        if not isinstance(p, LinearParameters | TangentParameters):
            return self._chain.decode(self._chain.invert(images, random))
        losses = ReagentLosses(images, self._identity, self._attributes, p, random)
        return substitute_identity(images, self._chain, losses, p, random, progress)

    def _on_device(self, images: Sequence[Image.Image]) -> torch.Tensor:
        return to_tensor(images).to(self._context.catalogue.device)
