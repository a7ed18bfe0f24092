"""Gather what the page shows, and render it."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.audit.auditor import Policy
from bench.audit.faces import SMALLEST_RECOGNISED_PX
from bench.audit.html_report import findings
from bench.audit.html_report.pictures import Picture, picture
from bench.audit.report import Audit, RecognisedFace
from bench.data.datasets import hash_if_readable, photo_folder
from bench.data.discovery import all_files
from bench.errors import UsageError
from bench.reporting.html_report.page import SIGNATURE
from bench.results.run_folder import write_atomically

FINDING_PX, CONTACT_PX = 1200, 640
MOST_FINDING_PICTURES, MOST_CONTACT_PICTURES = 200, 1000
PACKAGES = ("deidbench", "pillow", "av", "onnxruntime", "torch")


def check_place(out: Path, outputs: Path) -> None:
    """Before the audit, which may take long."""
    if out.resolve().is_relative_to(outputs.resolve()):
        raise UsageError(f"{out} would be released with the outputs. Put the report elsewhere.")
    if out.exists() and (out.is_dir() or SIGNATURE not in out.read_bytes()[:1000]):
        raise UsageError(f"{out} exists and is no report. Choose another --report.")


def write_report(
    audit: Audit, out: Path, originals: Path, outputs: Path, policy: Policy, with_images: bool
) -> bool:
    """Returns whether the page holds pictures."""

    def source(file: str) -> Path:
        photo = photo_folder(originals) / file
        return photo if photo.exists() else originals / file

    def pictured(file: str | None, faces: list[RecognisedFace], side_px: int) -> Picture | None:
        if not (file and with_images):
            return None
        return picture(
            source(file), outputs / audit.outputs[file], faces, side_px, policy.new_layout
        )

    found = [
        (
            each,
            pictured(each.original, each.faces, FINDING_PX) if n < MOST_FINDING_PICTURES else None,
        )
        for n, each in enumerate(findings.findings(audit))
    ]
    faceless = [
        (file, pictured(file, [], CONTACT_PX) if n < MOST_CONTACT_PICTURES else None)
        for n, file in enumerate(audit.files.no_face)
    ]
    has_pictures = any(shown for _, shown in (*found, *faceless))
    original_of = {output: file for file, output in audit.outputs.items()}
    released = {path.relative_to(outputs).as_posix(): path for path in all_files(outputs)}
    hashes = [
        (name, _hash(path), _hash(source(original_of[name])) if name in original_of else None)
        for name, path in released.items()
    ]
    script = (files(__package__) / "page.js").read_text("utf-8")
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        audit=audit,
        policy=policy,
        headline=findings.HEADLINES[audit.verdict],
        steps=list(findings.steps(audit)),
        findings=found,
        faceless=faceless,
        has_pictures=has_pictures,
        describe=findings.describe,
        count=findings.count,
        smallest_px=SMALLEST_RECOGNISED_PX,
        earlier_boxes=[each.model_dump(exclude_none=True) for each in policy.corrections],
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


def _hash(path: Path) -> str | None:
    return hash_if_readable(path) if path.is_file() else None
