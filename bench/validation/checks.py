"""Run the checks for which there is data."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from bench.errors import UsageError
from bench.observation.cache import Cache
from bench.observation.observer import Observer, scoring_models
from bench.suites.extra_attackers import parse_attackers
from bench.suites.suite import Suite, UnfilledRole
from bench.validation import angles, appearance, finding, identity, samples
from bench.validation.examiner import Examiner, NoData, find_dataset
from bench.validation.report import Report
from facemodels.loader import ModelLoader
from facemodels.requirements import Needs
from facemodels.util.suggestions import unknown_name

CHECKS = {
    "identity": identity.identity,
    "finder": finding.finder,
    "attributes": appearance.attributes,
    "mask": appearance.mask,
    "demographics": appearance.demographics,
    "emotion": appearance.emotion,
    "pose": angles.pose,
    "gaze": angles.gaze,
    "steadiness": angles.steadiness,
    "samples": samples.samples,
}


def validate(
    data: Path,
    suite: Suite,
    loader: ModelLoader,
    *,
    only: Sequence[str],
    attackers: Sequence[str],
    every: int,
    gaze_labels: Path | None,
    training_images: Path | None,
    cache: bool,
) -> Report:
    for name in set(only) - CHECKS.keys():
        raise UsageError(unknown_name("check", name, CHECKS))
    if not data.is_dir():
        raise UsageError(f"{data} is not a folder. Give the folder of labelled datasets.")
    chosen, roles = [name for name in CHECKS if name in only or not only], suite.roles
    extras = parse_attackers(attackers, suite)
    draws = "samples" in chosen and find_dataset(data, "celeba")
    needs = Needs(prior=roles.get("prior"), generator=roles.get("generator")) if draws else Needs()
    guidance_networks = roles.filling("identity_loss", "attribute_loss")
    loader.require(needs.and_models(*scoring_models(suite, extras), *guidance_networks))
    with closing(Cache(cache, loader.device_name)) as store:
        observer, measurements = Observer(suite, loader, store, extras), {}
        exam = Examiner(suite, loader, observer, data, every, gaze_labels, training_images)
        for name in chosen:
            try:
                measurements[name] = list(CHECKS[name](exam))
            except (NoData, UnfilledRole) as error:
                if only:
                    raise UsageError(f"Can't check {name} on {data}: {error}.") from None
                exam.remarks.append(f"Not measured: {name} ({error}).")
    if not measurements:
        raise UsageError(f"{data} holds none of the labelled datasets, such as lfw or celeba.")
    return Report(
        suite=suite.name,
        fingerprints=observer.fingerprints,
        checks=measurements,
        remarks=exam.remarks,
    )
