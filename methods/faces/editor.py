"""A diffusion edit on photos: cut out what is edited, edit it in batches, and put it back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image

from facemodels.imaging.alignment import PORTRAIT, Placement, crop
from facemodels.imaging.faces import Face
from facemodels.imaging.tensors import to_images, to_tensor
from facemodels.loader import Role
from facemodels.protocols import AttributeGuidance, Restorer
from facemodels.util.adaptive_batch import AdaptiveBatch
from methods.base import Context, ParameterError, Photo, Progress
from methods.faces.blending import blend_back
from methods.faces.parameters import PriorParameters
from methods.faces.randomness import PerImageRandom

LANCZOS = Image.Resampling.LANCZOS


@dataclass(frozen=True)
class _FaceJob:
    photo: int
    at: Placement
    seed: int
    turn: int


def _jobs(index: int, photo: Photo, seeds: Sequence[int]) -> list[_FaceJob]:
    """Faces whose crops overlap are edited one after another, the subject last.

    If they were cropped together, one patch would restore part of the other's original face.
    """
    jobs: list[_FaceJob] = []
    for face, seed in reversed(list(zip(photo.faces, seeds, strict=True))):
        at = Placement.fit(face.points, PORTRAIT)
        touching = [job for job in jobs if Face(at.bounds()).overlap(Face(job.at.bounds()))]
        jobs.append(_FaceJob(index, at, seed, max((job.turn + 1 for job in touching), default=0)))
    return jobs


def _part_of(progress: Progress, done: int, size: int, total: int) -> Progress:
    return lambda share: progress((done + share * size) / total)


class DiffusionEditor(ABC):
    seen: Sequence[str] = ()

    def __init__(self, parameters: PriorParameters, context: Context) -> None:
        self._aligned, self._context = parameters.frame == "aligned", context
        prior_name, masker = (
            parameters.prior or context.roles["prior"],
            context.roles["attribute_loss"],
        )
        self._prior = context.loader.prior(prior_name)
        self._size = self._prior.size
        self._batching = AdaptiveBatch(
            Path(prior_name).name, context.batch_size
        )  # of faces, not photos
        if self._aligned and self._size[0] != self._size[1]:
            raise ParameterError("frame=aligned needs a square prior. Use -p frame=whole.")
        self.models = {Path(prior_name).name: self._prior.fingerprint}
        self._attributes = self._model(masker, AttributeGuidance)
        self._restorer: Restorer | None = None

    def _model(self, name: str, role: type[Role]) -> Role:
        model = self._context.loader.get(name, role)
        self.models[name] = model.fingerprint
        return model

    @abstractmethod
    def edit_batch(
        self, images: torch.Tensor, random: PerImageRandom, progress: Progress
    ) -> torch.Tensor: ...

    def deidentify(self, photos: Sequence[Photo], progress: Progress) -> list[Image.Image]:
        if self._aligned:
            return self._face_by_face(photos, progress)
        frames = [photo.image.resize(self._size, LANCZOS) for photo in photos]
        edited = self._edit(
            frames, [photo.seeds(self._context.seed)[0] for photo in photos], progress
        )
        return [
            frame.resize(photo.image.size, LANCZOS)
            for frame, photo in zip(edited, photos, strict=True)
        ]

    def _face_by_face(self, photos: Sequence[Photo], progress: Progress) -> list[Image.Image]:
        jobs = [
            job
            for index, photo in enumerate(photos)
            for job in _jobs(index, photo, photo.seeds(self._context.seed))
        ]
        outputs, done = [photo.image for photo in photos], 0
        for turn in sorted({job.turn for job in jobs}):
            now = [job for job in jobs if job.turn == turn]
            crops = [crop(outputs[job.photo], job.at, self._size[0]) for job in now]
            edited = self._edit(
                crops, [job.seed for job in now], _part_of(progress, done, len(now), len(jobs))
            )
            if self._restorer:
                edited = [self._sharpened(self._restorer, each) for each in edited]
                crops = [crop(outputs[job.photo], job.at, edited[0].width) for job in now]
            for job, before, after in zip(now, crops, edited, strict=True):
                # Both outlines: the old face must be covered, and the new one must not be cut.
                masks = self._attributes.face_mask(self._on_device([before, after]))
                face_mask = masks.amax(dim=(0, 1)).double().cpu().numpy()
                outputs[job.photo] = blend_back(
                    outputs[job.photo], before, after, face_mask, job.at
                )
            done += len(now)
        return outputs

    def _edit(
        self, images: Sequence[Image.Image], seeds: Sequence[int], progress: Progress
    ) -> list[Image.Image]:
        def edit(rows: Sequence[int]) -> list[Image.Image]:
            batch = self._on_device([images[row] for row in rows])
            random = PerImageRandom([seeds[row] for row in rows], batch.device)
            report = _part_of(progress, rows[0], len(rows), len(images))
            return to_images(self.edit_batch(batch, random, report))

        return self._batching.map(edit, range(len(images)))

    def _sharpened(self, restorer: Restorer, face: Image.Image) -> Image.Image:
        return to_images(restorer.restore(self._on_device([face])))[0]

    def _on_device(self, images: Sequence[Image.Image]) -> torch.Tensor:
        return to_tensor(images).to(self._context.loader.device)
