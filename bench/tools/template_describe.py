"""`bench describe` and `bench calibrate`."""

import logging
from contextlib import closing
from pathlib import Path

import numpy as np

from bench.data.datasets import load_dataset
from bench.data.discovery import pairing_key
from bench.data.labels import read_attributes
from bench.errors import UsageError
from bench.observation.cache import Cache
from bench.observation.detection import FaceFinder
from bench.results.run_folder import write_atomically
from bench.suites.suite import Suite
from bench.util.progress import progress_display
from facemodels.errors import ImageError
from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.requirements import Needs
from methods.template.calibration import FEWEST_EXAMPLES, Calibration, fit_means, warn_of_gaps
from methods.template.describer import Describer
from methods.template.parameters import DESCRIBING_ROLES
from methods.template.record import Extractor, Record
from methods.template.vocabulary import load_vocabulary

log = logging.getLogger("deidbench")


def _template_file(suite: Suite, parameter: str, given: Path | None) -> Path | str | None:
    """Chosen in the same way as by `bench run --method template`."""
    return given or suite.methods.get("template", {}).get(parameter)


def _require_classifiers(suite: Suite, loader: ModelLoader) -> None:
    loader.require(Needs(tuple(suite.roles[role] for role in DESCRIBING_ROLES)))


def describe(
    image: Path,
    suite: Suite,
    vocabulary: Path | None,
    calibration: Path | None,
    loader: ModelLoader,
) -> tuple[Record, str]:
    _require_classifiers(suite, loader)
    describer = Describer(
        loader,
        suite.roles,
        _template_file(suite, "vocabulary", vocabulary),
        _template_file(suite, "calibration", calibration),
    )
    with closing(Cache(persistent=False)) as cache:
        try:
            [record] = describer.records(
                [_subject(FaceFinder(suite.detectors, loader, cache), image)]
            )
        except ImageError as error:
            raise UsageError(f"Can't describe {image}: {error}.") from None
    return record, describer.text(record)


def calibrate(
    celeba: Path,
    out: Path,
    suite: Suite,
    vocabulary: Path | None,
    limit: int | None,
    loader: ModelLoader,
) -> Calibration:
    if out.suffix.lower() != ".json" or out.exists():
        raise UsageError(f"--out must name a new .json file, not {out}.")
    margins = load_vocabulary(_template_file(suite, "vocabulary", vocabulary)).margins
    labels = read_attributes(celeba)
    _require_classifiers(suite, loader)
    extractor = Extractor(loader, suite.roles, margins)
    everything = load_dataset(celeba, None, None).items
    items = [item for item in everything if pairing_key(item.file) in labels][:limit]
    scores, present = [], []
    with closing(Cache(False)) as cache, progress_display("calibrate", len(items), True) as show:
        finder = FaceFinder(suite.detectors, loader, cache)
        for done, item in enumerate(items, start=1):
            try:
                subject = _subject(finder, item.path)
            except ImageError as error:
                log.warning("Left out %s: %s", item.file, error)
            else:
                scores.append(extractor.attributes([subject])[0])
                present.append(labels[pairing_key(item.file)])
            show(done)
    if not (means := fit_means(np.array(scores), np.array(present)) if scores else {}):
        raise UsageError(
            f"{len(scores)} labelled faces are too few: an attribute needs {FEWEST_EXAMPLES} "
            f"with it and {FEWEST_EXAMPLES} without."
        )
    warn_of_gaps(means)
    calibration = Calibration(
        format_version=1,
        model=suite.roles["attributes"],
        fingerprint=extractor.fingerprints[suite.roles["attributes"]],
        images=len(scores),
        means=means,
    )
    write_atomically(out, f"{calibration.model_dump_json(indent=2)}\n".encode())
    return calibration


def _subject(finder: FaceFinder, path: Path) -> FaceInImage:
    scene = finder.scene(load_image(path))
    if not scene.faces:
        raise ImageError("no detector found a face")
    return FaceInImage(scene.image, scene.faces[0])
