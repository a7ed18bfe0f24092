"""Gather what the page shows, and render it."""

import base64
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.audit.faces import SMALLEST_RECOGNISED_PX
from bench.audit.html_report import findings
from bench.audit.html_report.names import telling_names
from bench.audit.html_report.viewers import Allowance, Viewer, viewer
from bench.audit.report import Audit
from bench.audit.verdict import Policy
from bench.data.boxes import Correction
from bench.data.boxes_reading import read_corrections
from bench.data.datasets import hash_if_readable, photo_folder
from bench.data.discovery import all_files
from bench.data.labels import read_identities
from bench.errors import UsageError, as_usage_errors
from bench.reporting.html_report.page import SIGNATURE
from bench.results.run_folder import write_atomically
from bench.util.wording import count
from facemodels.util.fingerprint import hash_values
from facemodels.video.reading import is_clip

SCRIPTS = ("marks.js", "numbers.js", "viewer.js", "editor.js", "answers.js", "page.js")
PACKAGES = ("deidbench", "pillow", "av", "onnxruntime", "torch")


def check_place(out: Path, outputs: Path) -> None:
    """Before the audit, which may take long."""
    if out.resolve().is_relative_to(outputs.resolve()):
        raise UsageError(f"{out} would be released with the outputs. Put the report elsewhere.")
    if out.exists() and (out.is_dir() or SIGNATURE not in out.read_bytes()[:1000]):
        raise UsageError(f"{out} exists and is no report. Choose another --report.")


def write_report(
    audit: Audit,
    out: Path,
    originals: Path,
    outputs: Path,
    policy: Policy,
    with_images: bool,
    labels: Path | None = None,
) -> bool:
    """Returns whether the page holds pictures."""
    paths = {f: (_source(originals, f), outputs / name) for f, name in audit.outputs.items()}
    hash_of = cache(lambda path: hash_if_readable(path) if path.is_file() else None)
    copies = {f for f, (old, new) in paths.items() if hash_of(old) and hash_of(old) == hash_of(new)}
    entries, sources = findings.entries(audit, policy, copies), {b: a for a, b in paths.values()}
    hashes = [
        (_name(path, outputs), hash_of(path), hash_of(sources[path]) if path in sources else None)
        for path in all_files(outputs)
    ]
    # Also those of files that this audit left out, since the saved file must hold them too.
    every = {_name(path, originals): path for path in all_files(originals)} if policy.boxes else {}
    earlier, _ = read_corrections(policy.boxes, originals, every)
    viewers = _viewers(entries, originals, paths, earlier, policy) if with_images else {}
    marks = [each.model_dump(exclude_none=True) for own in earlier.values() for each in own]
    script = "\n".join((files(__package__) / name).read_text("utf-8") for name in SCRIPTS)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    has_pictures = bool(viewers)
    telling = telling_names((name for name, *_ in hashes), _identities(originals, labels))
    page = environment.get_template("page.html").render(
        audit=audit,
        policy=policy,
        headline=findings.HEADLINES[audit.verdict],
        steps=list(findings.steps(audit, policy, len(telling))),
        entries=entries,
        viewers=viewers,
        has_pictures=has_pictures,
        count=count,
        smallest_px=SMALLEST_RECOGNISED_PX,
        telling_names=telling,
        review={"id": hash_values(hashes, marks), "earlier": marks},
        hashes=hashes,
        versions={name: version(name) for name in PACKAGES},
        date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    try:
        write_atomically(out, page.encode(errors="replace"), private=has_pictures)
    except OSError as error:
        raise UsageError(f"Can't write {out}: {error.strerror}.") from None
    return has_pictures


def _viewers(
    entries: list[findings.Entry],
    originals: Path,
    paths: Mapping[str, tuple[Path, Path]],
    earlier: dict[str, list[Correction]],
    policy: Policy,
) -> dict[str, Viewer]:
    """By the entry's name. It takes from `earlier` the marks that no longer hold."""
    clips = sum(is_clip(source) for source, _ in paths.values())
    allowance, viewers = Allowance.among(len(paths) - clips, clips), {}
    for entry in entries:
        if entry.original:
            pair = paths[entry.original]
            file = _name(pair[0], originals)
            own = earlier.get(file, [])
            if made := viewer(entry, file, pair, own, allowance, policy.new_layout):
                viewers[entry.name], earlier[file] = made, made.earlier
    return viewers


def _source(originals: Path, file: str) -> Path:
    photo = photo_folder(originals) / file
    return photo if photo.exists() else originals / file


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _identities(originals: Path, labels: Path | None) -> dict[str, str]:
    with suppress(UsageError), as_usage_errors():  # the audit has refused labels that matter
        return read_identities(labels or originals / "labels.csv")
    return {}
