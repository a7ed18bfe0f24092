"""`bench describe` and `bench calibrate`."""

import logging
from contextlib import closing
from pathlib import Path

import numpy as np

from bench.cache import Cache
from bench.datasets import load_dataset
from bench.errors import UsageError
from bench.files import pairing_key
from bench.labels import read_attributes
from bench.observe import Observer
from bench.progress import progress_display
from bench.run_folder import write_atomically
from bench.settings import load_settings
from bench.suite import load_suite
from facemodels.catalogue import Catalogue
from facemodels.errors import ImageError
from facemodels.faces import FaceInImage
from facemodels.images import load_image
from facemodels.labels import ATTRIBUTES
from methods.template import text
from methods.template.calibration import FEWEST_EXAMPLES, SHIPPED, Calibration, Means, fit_means
from methods.template.record import Extractor, Record
from methods.template.vocabulary import DEFAULT_VOCABULARY, Vocabulary

log = logging.getLogger("deidbench")


class Describer:
    def __init__(self, suite: str, vocabulary: Path | None, device: str) -> None:
        self._suite = load_suite(suite)
        self._vocabulary = load_settings(vocabulary or DEFAULT_VOCABULARY, Vocabulary)
        self._catalogue = Catalogue(device)
        roles = self._suite.models.model_dump()
        self._model = roles["attributes"]
        self._extractor = Extractor(self._catalogue, roles, self._vocabulary.margins)

    def describe(self, image: Path, calibration: Path | None) -> tuple[Record, str]:
        means = self._means(calibration)
        with closing(Cache(persistent=False)) as cache:
            try:
                subject = _subject(Observer(self._suite, self._catalogue, cache), image)
            except ImageError as error:
                raise UsageError(f"Can't describe {image}: {error}.") from None
        record = self._extractor.record(subject)
        return record, text.describe(record, self._vocabulary, means)

    def calibrate(self, celeba: Path, out: Path, limit: int | None) -> Calibration:
        if out.suffix.lower() != ".json" or out.exists():
            raise UsageError(f"--out must name a new .json file, not {out}.")
        labels = read_attributes(celeba)
        everything = load_dataset(celeba, None, None).items
        items = [item for item in everything if pairing_key(item.file) in labels][:limit]
        scores, present = [], []
        with (
            closing(Cache(False)) as cache,
            progress_display("calibrate", len(items), True) as show,
        ):
            observer = Observer(self._suite, self._catalogue, cache)
            for done, item in enumerate(items, start=1):
                try:
                    subject = _subject(observer, item.path)
                except ImageError as error:
                    log.warning("Left out %s: %s", item.file, error)
                else:
                    scores.append(list(self._extractor.attributes(subject).values()))
                    present.append(labels[pairing_key(item.file)])
                show(done)
        if not (means := fit_means(np.array(scores), np.array(present)) if scores else {}):
            raise UsageError(
                f"{len(scores)} labelled faces are too few: an attribute needs {FEWEST_EXAMPLES} "
                f"with it and {FEWEST_EXAMPLES} without."
            )
        _warn_of_gaps(means)
        calibration = Calibration(
            format_version=1,
            model=self._model,
            fingerprint=self._extractor.attribute_fingerprint,
            images=len(scores),
            means=means,
        )
        write_atomically(out, f"{calibration.model_dump_json(indent=2)}\n".encode())
        return calibration

    def _means(self, given: Path | None) -> dict[str, Means]:
        path = given or SHIPPED / f"{self._model}.json"
        if given or path.is_file():
            calibration = load_settings(path, Calibration)
            if calibration.fingerprint == self._extractor.attribute_fingerprint:
                _warn_of_gaps(calibration.means)
                return calibration.means
        if given:
            raise UsageError(f"{given} was fitted to other weights. Run `bench calibrate` again.")
        log.warning("%s has no calibration, so levels are even: see `bench calibrate`", self._model)
        return {}


def _subject(observer: Observer, path: Path) -> FaceInImage:
    scene = observer.scene(load_image(path))
    if not scene.faces:
        raise ImageError("no detector found a face")
    return FaceInImage(scene.image, scene.faces[0])


def _warn_of_gaps(means: dict[str, Means]) -> None:
    if gaps := [name for name in ATTRIBUTES if name not in means]:
        log.warning("Not calibrated, so with even levels: %s", ", ".join(gaps))
