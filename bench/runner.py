"""Take a dataset through the pipeline, and write the run folder."""

import json
import logging
import platform
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import get_args

from bench import attacks, means, scoring
from bench.aggregate import aggregate
from bench.datasets import Dataset
from bench.observe import Observer
from bench.outputs import Outputs
from bench.pipeline import Pipeline
from bench.progress import progress_display
from bench.result import (
    IN_THE_FIGURES,
    Counts,
    DatasetRecord,
    Run,
    Sample,
    Status,
    SuiteRecord,
    WeightsRecord,
    samples_csv,
)
from bench.run_folder import RunFolder, write_atomically
from facemodels.catalogue import Catalogue
from facemodels.fingerprint import hash_values

PACKAGES = (
    "deidbench", "torch", "torchvision", "diffusers", "transformers", "facenet-pytorch", "numpy",
    "scipy", "pillow", "dlib-bin", "deepface", "insightface", "onnxruntime",
)  # fmt: skip


def execute(
    dataset: Dataset,
    outputs: Outputs,
    observer: Observer,
    catalogue: Catalogue,
    *,
    suite_name: str,
    out: Path | None,
    seed: int,
    batch_size: int,
    progress: bool,
) -> Run:
    items, name = dataset.items, outputs.record.name
    identities = dict.fromkeys(item.identity for item in items if item.identity is not None)
    people: dict[str | None, int] = {identity: i for i, identity in enumerate(identities)}
    versions = {"python": platform.python_version()} | dict(_installed(PACKAGES))
    weights, device = catalogue.weights, str(catalogue.device)
    mismatched = [each.sha256 for each in weights.values() if each.trust == "mismatched"]
    recipe = {
        "method": hash_values(outputs.record.model_dump()),
        "code or output files": outputs.version,
        "images": dataset.content_hash(),
        "identities": hash_values([people.get(item.identity) for item in items]),
        "protocol": scoring.protocol(observer, mismatched),
        "seed": str(seed),
        "device": device,
        "package versions": hash_values(versions),
    }
    default = Path("runs") / f"{_file_name(name)}-{hash_values(recipe)[:8]}"
    folder = RunFolder(out or default, recipe)
    if finished := sum(folder.image_path(item.file).is_file() for item in items):
        logging.getLogger("deidbench").info(
            "Keeping %d finished images in %s", finished, folder.path
        )
    pipeline = Pipeline(observer, outputs, folder, people)

    samples: list[Sample] = []
    with progress_display(name, len(items), progress) as show:
        for start in range(0, len(items), batch_size):
            batch = items[start : start + batch_size]

            def show_share(share: float, start: int = start, size: int = len(batch)) -> None:
                show(start + 0.95 * share * size)

            samples += pipeline.process(batch, show_share)
            show(len(samples))

    counts = _count(samples)
    counted = [sample for sample in samples if sample.status in IN_THE_FIGURES]
    observed = [pipeline.observed[sample.file] for sample in counted]
    run = Run(
        format_version=1,
        protocol=recipe["protocol"],
        rules=scoring.RULES,
        complete=counts.scored + counts.no_output_face > 0
        and counts.unreadable + counts.missing + counts.failed == 0,
        method=outputs.record,
        dataset=DatasetRecord(
            name=dataset.name, hash=recipe["images"], identities=len(people) or None
        ),
        suite=SuiteRecord(
            name=suite_name,
            detectors=observer.detector_names,
            judges=observer.judge_names,
            fingerprints=observer.fingerprints,
        ),
        weights={
            name: WeightsRecord(sha256=each.sha256, trust=each.trust)
            for name, each in weights.items()
        },
        seed=seed,
        device=device,
        devices=catalogue.devices,
        versions=versions,
        seconds_per_image=outputs.seconds_per_image or _earlier_seconds(folder.path),
        counts=counts,
        warnings=Counter(warning for sample in samples for warning in sample.warnings),
        metrics=aggregate(counted, observed, observer, outputs.record.seen),
        reidentification=attacks.reidentification(counted, observer),
        folder=folder.path,
        samples=samples,
    )
    rows = samples_csv(samples, scoring.figure_names(observer))
    write_atomically(folder.path / means.FILE, means.means_csv(observed).encode())
    write_atomically(folder.path / "samples.csv", rows.encode(errors="backslashreplace"))
    write_atomically(folder.path / "result.json", f"{run.model_dump_json(indent=2)}\n".encode())
    return run


def _installed(packages: Sequence[str]) -> Iterator[tuple[str, str]]:
    for package in packages:
        with suppress(PackageNotFoundError):  # an extra
            yield package, version(package)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "run"


def _count(samples: Sequence[Sample]) -> Counts:
    statuses = Counter(sample.status for sample in samples)
    return Counts(
        total=len(samples),
        unchanged=sum(sample.unchanged for sample in samples),
        **{status: statuses[status] for status in get_args(Status)},
    )


def _earlier_seconds(folder: Path) -> float | None:
    """A repeated run makes no image, and keeps the time that the first one measured."""
    try:
        return float(json.loads((folder / "result.json").read_bytes())["seconds_per_image"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
