"""Put the benchmarks' board entries into the wheel, so that a new entry can join them anywhere.

Their rows are abridged to a third of their size: enough to rank by and to compare with, but not
to recompute the metrics from.
"""

import csv
import json
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PLACE = "bench/boards/published"
OF_ONE_RECOGNISER = re.compile(r"(clean_)?(risk\.\w+\.|verify_|rank\d|link_)")
FRACTION, DECIMALS = re.compile(r"-?\d+\.\d+(e-\d+)?"), 3


def abridge(entry: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for path in entry.glob("*.json"):
        content = json.loads(path.read_bytes())
        content |= {"is_abridged": True} if path.name == "entry.json" else {}
        (target / path.name).write_text(json.dumps(content))
    with (entry / "samples.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    kept = [place for place, name in enumerate(header) if not OF_ONE_RECOGNISER.match(name)]
    with (target / "samples.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([_rounded(row[at]) for at in kept] for row in (header, *rows))


@cache
def _rounded(cell: str) -> str | float:
    return round(float(cell), DECIMALS) if FRACTION.fullmatch(cell) else cell


class PublishedBoards(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = TemporaryDirectory()
        if version == "editable":  # which reads the checkout's
            return
        for benchmark in Path(self.root, "bench/benchmarks").glob("*.toml"):
            for entry in Path(self.root, "leaderboards", benchmark.stem).glob("[!.]*/entry.json"):
                abridge(entry.parent, Path(self._scratch.name, benchmark.stem, entry.parent.name))
        build_data["force_include"][self._scratch.name] = PLACE

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
