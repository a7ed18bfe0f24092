"""`samples.csv`, written and read."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from bench.errors import UsageError
from bench.results.schema import Sample
from bench.util.table_formats import FORMULA_STARTS, inert

FIRST, LAST = ["file", "status"], ["unchanged", "person", "reason", "warnings"]
OPTIONAL = ["source_hash", "copy_group", "other_faces", "untouched_faces"]
"""Release 0.1.0 wrote none of these."""
RESERVED = (*FIRST, *LAST, *OPTIONAL)


def samples_csv(samples: Sequence[Sample], figures: Sequence[str]) -> str:
    """Its columns are `figures`, and any others that a sample has."""
    figures = list(dict.fromkeys([*figures, *(name for s in samples for name in s.figures)]))
    text = io.StringIO()
    writer = csv.writer(text)  # with CRLF, since only the line end's characters get quoted
    writer.writerow([*FIRST, *figures, *LAST, *OPTIONAL])
    for sample in samples:
        # The same path, which a spreadsheet won't take for a formula.
        file = f"./{sample.file}" if sample.file.startswith(FORMULA_STARTS) else sample.file
        values = [sample.figures.get(name) for name in figures]
        cells = [int(value) if value is not None and value % 1 == 0 else value for value in values]
        remarks = [inert(sample.reason or ""), inert("\n".join(sample.warnings))]
        optional = [getattr(sample, name) for name in OPTIONAL]
        writer.writerow(
            [file, sample.status, *cells, int(sample.unchanged), sample.person, *remarks, *optional]
        )
    return text.getvalue()


def read_samples(path: Path) -> list[Sample]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = (row for row in csv.reader(file, strict=True) if row)
        return [_sample(dict(zip(header, row, strict=True))) for row in rows]
    except FileNotFoundError:
        raise UsageError(f"{path} is missing. Give a whole run folder or board entry.") from None
    except (csv.Error, KeyError, ValueError):
        raise UsageError(
            f"{path} is damaged, or was saved by another program. Restore it, or repeat the run."
        ) from None


def _sample(row: dict[str, str]) -> Sample:
    return Sample.model_validate(
        {
            "file": row["file"].removeprefix("./"),
            "status": row["status"],
            "reason": row["reason"].removeprefix("'") or None,
            "person": row["person"] or None,
            "unchanged": row["unchanged"],
            "figures": {k: float(v) for k, v in row.items() if v and k not in RESERVED},
            "warnings": [line for line in row["warnings"].removeprefix("'").split("\n") if line],
            **{name: row[name] for name in OPTIONAL if row.get(name)},
        }
    )
