"""Locate an adapter, in a file or a package's entry point, without running its code."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from methods.base import ParameterError

METHODS_GROUP = "deidbench.methods"
METRICS_GROUP = "deidbench.metrics"
ATTACKERS_GROUP = "deidbench.attackers"
DEFAULT_ATTRIBUTE = "deidentify"


@dataclass(frozen=True)
class Target:
    name: str
    module: str
    """A file's path, or a module's name."""
    attribute: str
    roots: tuple[Path, ...] = ()
    """For a file, where its imports are looked for first."""
    version: str = ""


def file_target(text: str) -> Target | None:
    """From FILE.py:OBJECT."""
    file, _, attribute = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    if not file.endswith(".py"):
        return None
    path, attribute = Path(file).expanduser().absolute(), attribute or DEFAULT_ATTRIBUTE
    if not path.is_file():
        raise ParameterError(f"There is no file {file}. Check the path.")
    name = path.stem if attribute == DEFAULT_ATTRIBUTE else f"{path.stem}.{attribute}"
    return Target(name, str(path), attribute, tuple(dict.fromkeys([path.parent, Path.cwd()])))


def plugins(group: str = METHODS_GROUP) -> dict[str, list[EntryPoint]]:
    found = defaultdict(list)
    for point in entry_points(group=group):
        found[point.name].append(point)
    return dict(sorted(found.items()))


def package_of(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else "an unknown package"


def plugin_target(name: str, group: str = METHODS_GROUP) -> Target | None:
    points = plugins(group).get(name, [])
    if len(points) > 1:
        packages = " and ".join(map(package_of, points))
        raise ParameterError(f"{packages} each offer {name} in {group}. Uninstall one.")
    for point in points:
        module, _, attribute = point.value.partition("[")[0].replace(" ", "").partition(":")
        return Target(name, module, attribute or DEFAULT_ATTRIBUTE, version=package_of(point))
    return None


def find_target(text: str, group: str) -> Target | None:
    """Of a metric or an attacker, which has no default object."""
    if text.endswith(".py"):
        raise ParameterError(f"Say which object of {text} is meant, as in {text}:NAME.")
    return file_target(text) or plugin_target(text, group)
