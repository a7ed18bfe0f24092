"""Cut two runs down to the images that both hold, for `bench compare --shared-images`."""

from collections.abc import Sequence

from bench.data.discovery import pairing_key, some_of
from bench.data.run_originals import source_hashes
from bench.errors import UsageError
from bench.results.lineup import Lineup
from bench.results.run_folder import photos_of
from bench.results.schema import IN_THE_FIGURES, Counts, Metric, Run, Sample
from bench.scoring.aggregate import from_rows
from bench.scoring.aggregation import undefined
from bench.scoring.registry import declaration

OF_THE_WHOLE_RUN = "it depends on a run's other images too, so shared images can't give it"


def on_shared_images(first: Run, second: Run) -> tuple[Run, Run, list[str]]:
    """Both runs, with rows in the same order and metrics from those rows; and what to warn of."""
    if first.dataset.hash == second.dataset.hash:
        return first, second, []
    one, other = ({pairing_key(s.file): s for s in run.samples} for run in (first, second))
    keys = [key for key in one if key in other]
    if not any(one[key].status in IN_THE_FIGURES for key in keys):
        raise UsageError(f"{first.folder} and {second.folder} share no scored image, by name.")
    warnings = [
        f"Compared on the {len(keys)} images that the runs share, of {len(one)} and {len(other)}.",
        *_check_photos(first, second, keys),
    ]
    if first.method.needs_dataset or second.method.needs_dataset:
        warnings.append("The method's outputs depend on the other images, which differ.")
    first, second = (
        _cut(run, [rows[key] for key in keys]) for run, rows in ((first, one), (second, other))
    )
    return first, second, warnings


def _check_photos(first: Run, second: Run, keys: Sequence[str]) -> list[str]:
    roots = [photos_of(run.folder) for run in (first, second)]
    one, other = (source_hashes(run, keys, roots) for run in (first, second))
    if one is None or other is None:
        return [
            f"Paired by name alone: {(first if one is None else second).folder.name} has no hash "
            "for each photo, and its photos were not found. Make sure that they are the same."
        ]
    if changed := [key for key in keys if one[key] and other[key] and one[key] != other[key]]:
        raise UsageError(
            f"{first.folder} and {second.folder} have different photos under the same names: "
            f"{some_of(changed)}. Make both from the same photos."
        )
    return []


def _cut(run: Run, rows: Sequence[Sample]) -> Run:
    lineup, people = Lineup.of(run), dict[int, int]()
    # A search among 200 photos and one among 30 are not the same attack.
    names = {name: declaration(name, lineup) for sample in rows for name in sample.figures}
    kept = {name for name, each in names.items() if each.per_image or not each.per_run}
    samples = [
        sample.model_copy(
            update={
                "figures": {name: v for name, v in sample.figures.items() if name in kept},
                "person": None
                if sample.person is None
                else people.setdefault(sample.person, len(people)),
            }
        )
        for sample in rows
    ]
    found = from_rows(samples, lineup)

    def on_rows(key: str, stated: Metric) -> Metric:
        metric = found.get(key) or (stated if stated.value is None else undefined(OF_THE_WHOLE_RUN))
        return metric.model_copy(update={"seen": stated.seen, "fingerprint": stated.fingerprint})

    return run.model_copy(
        update={
            "samples": samples,
            "counts": Counts.of(samples),
            "dataset": run.dataset.model_copy(update={"hash": "shared"}),
            "metrics": {key: on_rows(key, stated) for key, stated in run.metrics.items()},
        }
    )
