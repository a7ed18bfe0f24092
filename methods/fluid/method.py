"""FLUID on photos: cut out what is edited, edit it in batches, and put it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image

from facemodels.alignment import PORTRAIT, Placement, crop
from facemodels.faces import Face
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


@dataclass(frozen=True)
class _FaceJob:
    photo: int
    at: Placement
    seed: int
    turn: int


def _jobs(index: int, photo: Photo, seeds: Sequence[int]) -> list[_FaceJob]:
    """Faces whose crops overlap take turns, the subject last.

    Cut at the same time, one's patch would bring back part of the other's original face.
    """
    jobs: list[_FaceJob] = []
    for face, seed in reversed(list(zip(photo.faces, seeds, strict=True))):
        at = Placement.fit(face.points, PORTRAIT)
        touching = [job for job in jobs if Face(at.bounds()).overlap(Face(job.at.bounds()))]
        jobs.append(_FaceJob(index, at, seed, max((job.turn + 1 for job in touching), default=0)))
    return jobs


def _part_of(progress: Progress, done: int, size: int, total: int) -> Progress:
    return lambda share: progress((done + share * size) / total)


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
        jobs = [
            job
            for index, photo in enumerate(photos)
            for job in _jobs(index, photo, self._seeds(photo))
        ]
        outputs, done = [photo.image for photo in photos], 0
        for turn in sorted({job.turn for job in jobs}):
            now = [job for job in jobs if job.turn == turn]
            crops = [crop(outputs[job.photo], job.at, self._size[0]) for job in now]
            edited = self._edit(
                crops, [job.seed for job in now], _part_of(progress, done, len(now), len(jobs))
            )
            for job, before, after in zip(now, crops, edited, strict=True):
                # Both outlines: the old face must be covered, and the new one must not be cut.
                masks = self._attributes.face_mask(self._on_device([before, after]))
                face_mask = masks.amax(dim=(0, 1)).double().cpu().numpy()
                outputs[job.photo] = blend_back(
                    outputs[job.photo], before, after, face_mask, job.at
                )
            done += len(now)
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
            report = _part_of(progress, start, len(images[part]), len(images))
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
