"""Check each photo, and decide."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import metrics
from bench.audit import faces, metadata, other_files, search
from bench.audit.report import ANY, Audit, Files, RecognisedFace
from bench.data.datasets import Item
from bench.data.output_pairing import pair
from bench.errors import UsageError
from bench.execution.session import Session
from bench.observation.observer import Observer
from bench.results.schema import AttackerRecord, Metric
from bench.scoring import mixups
from bench.util.progress import progress_display
from facemodels.errors import ImageError
from facemodels.imaging.images import load_image
from facemodels.imaging.orientation import turn_that_restores
from facemodels.protocols import Attacker
from facemodels.registry import entry_of

STRONG_ACCURACY = 0.98
PUBLISHED_AS_STRONG = ("dlib", "arcface")
STRANGERS_TRIED = 50
SCOPE = (
    "That is all it shows. The detectors can miss a face that is turned, covered or under "
    f"{search.SMALLEST_FACE_PX} px wide. Other recognisers, other photos, people who know them, "
    "and hair, body or place may still identify someone."
)
Checked = list[tuple[Item, faces.Examined]]


def audit(
    session: Session,
    originals: Path,
    outputs: Path,
    max_reid: float,
    new_layout: bool,
    allow_faceless: bool,
) -> Audit:
    if not 0 <= max_reid <= 1:
        raise UsageError(f"--max-reid is a share from 0 to 1, not {max_reid}.")
    dataset = session.dataset(originals, without=outputs)
    pairing, observer = pair(dataset, outputs), session.observer()
    files, checked = Files(), Checked()
    with progress_display("audit", len(dataset.items), session.options.progress) as show:
        for done, item in enumerate(dataset.items, start=1):
            if item.file not in pairing.outputs:
                files.missing.append(item.file)
            elif found := _check(
                item, outputs, pairing.outputs[item.file], observer, new_layout, files
            ):
                checked.append((item, found))
            show(done)
    for own, other in mixups.find([found for _, found in checked], observer.attackers).items():
        reason = f"its output seems to be made from {checked[other][0].file}; check the names"
        files.unchecked[checked[own][0].file] = reason
    other_files.check(outputs, {*pairing.outputs.values(), *pairing.left_out}, files)

    matched, strong = _shares(checked, observer, files), _strong_attackers(session, observer)
    failures = [f"{len(files.metadata_leaks)} files leak metadata."] * bool(files.metadata_leaks)
    share = matched[ANY]
    if share.value is not None and share.value > max_reid:
        failures.append(
            f"{share.matches} of {share.n} faces are matched, over --max-reid {max_reid:g}."
        )
    doubts = {
        "No attacker that reaches 98% on LFW took part. Add --attacker dlib.": not strong,
        "No face was checked.": not checked,
        f"{len(files.missing) + len(files.unchecked)} files are missing or were not checked.": (
            files.missing or files.unchecked
        ),
        f"No face was found in {len(files.no_face)} photos. Look at them, and then pass "
        "--allow-faceless.": files.no_face and not allow_faceless,
        f"--limit left out {len(dataset.left_out)} photos.": dataset.left_out,
    }
    reasons = [*failures, *(doubt for doubt, holds in doubts.items() if holds)]
    passed = f"{', '.join(observer.attackers)} matched {share.matches} of {share.n} faces. {SCOPE}"
    return Audit(
        verdict="fail" if failures else "inconclusive" if reasons else "pass",
        reasons=reasons or [passed],
        photos=len(dataset.items),
        max_reid=max_reid,
        attackers={
            name: AttackerRecord(**asdict(point), fingerprint=observer.judges[name].fingerprint)
            for name, point in observer.attackers.items()
        },
        strong_attackers=strong,
        matched=matched,
        strangers=_strangers(checked, observer),
        identities_known=all(item.identity for item in dataset.items),
        groups={
            group: _shares([c for c in checked if c[0].group == group], observer, Files())[ANY]
            for group in sorted({item.group for item, _ in checked})
            if session.options.group_by
        },
        files=files,
    )


def _check(
    item: Item, folder: Path, path: Path, observer: Observer, new_layout: bool, files: Files
) -> faces.Examined | None:
    side = "the original"
    try:
        source = search.with_small_faces(observer.scene(load_image(item.path)), observer)
        side = "the output"
        image = load_image(path)
        if (turn := turn_that_restores(source.image, image)) is not None:
            image = image.transpose(turn)  # as anyone could
        output, reshaped = observer.scene(image), not faces.same_shape(source.image, image)
        # In the same layout, the source's faces say where to look.
        if new_layout or reshaped:
            output = search.with_small_faces(output, observer)
        found = faces.examine(source, output, observer, new_layout or reshaped)
    except ImageError as error:
        files.unchecked[item.file] = f"{side}: {error}"
        return None
    harmless = partial(faces.shows_only_the_output, source=source, output=image)
    metadata.check(path.relative_to(folder).as_posix(), path, files, harmless)
    if source.pixel_hash == output.pixel_hash:
        files.unchanged.append(item.file)
    if reshaped and not new_layout:
        files.unchecked[item.file] = "it has another shape; pass --new-layout if that is meant"
    if found is None:
        files.no_face.append(item.file)
    return found


def _with_any(found: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.vstack([found, found.any(axis=0)])


def _shares(checked: Checked, observer: Observer, files: Files) -> dict[str, Metric]:
    """Also lists the recognisable files. A person's or a photo's faces are resampled together."""
    names, columns, groups = [*observer.attackers, ANY], [], []
    for item, each in checked:
        found = _with_any(faces.matches(each.sources, each.candidates, observer.attackers))
        columns += found.T.tolist()
        groups += [(item.identity, None if item.identity else item.file)] * len(each.faces)
        for face, (*hits, hit) in zip(each.faces, found.T, strict=True):
            if hit:
                left, top, right, bottom = map(round, face.box)
                by = list(compress(observer.attackers, hits))
                recognised = RecognisedFace(box=(left, top, right, bottom), matched_by=by)
                files.recognisable.setdefault(item.file, []).append(recognised)
    rows = zip(names, np.reshape(columns, (-1, len(names))).T, strict=True)
    return {
        n: Metric(**asdict(metrics.rate(row, groups)), matches=int(row.sum())) for n, row in rows
    }


def _strangers(checked: Checked, observer: Observer) -> dict[str, float | None]:
    pool, shares = checked[:: max(1, len(checked) // STRANGERS_TRIED)], list[list[float]]()
    for item, each in checked:
        tries = [
            _with_any(faces.matches(each.sources, other.candidates, observer.attackers))
            for who, other in pool
            if who is not item and (item.identity is None or who.identity != item.identity)
        ]
        shares += np.mean(tries, axis=0).T.tolist() if tries else []
    names = [*observer.attackers, ANY]
    means: Sequence[float | None] = (
        np.mean(shares, axis=0).tolist() if shares else [None] * len(names)
    )
    return dict(zip(names, means, strict=True))


def _strong_attackers(session: Session, observer: Observer) -> list[str]:
    """A stricter threshold, or other weights under a strong model's name, doesn't count."""
    models, strong = {each.name: each.model for each in session.extras}, []
    for name, point in observer.attackers.items():
        if not isinstance(model := models.get(name, name), str):
            continue  # a plug-in
        own_files = {file.name for choice in entry_of(model).files for file in choice}
        trust = {w.trust for file, w in session.loader.weights.items() if file in own_files}
        usual = session.loader.get(model, Attacker).operating_point().threshold
        published = model in PUBLISHED_AS_STRONG and point.threshold >= usual
        measured = (
            "LFW" in (point.measured_on or "").upper()
            and ((point.true_match_rate or 0) + 1 - (point.false_match_rate or 0)) / 2
            >= STRONG_ACCURACY
        )
        strong += [name] * ("mismatched" not in trust and (published or measured))
    return strong
