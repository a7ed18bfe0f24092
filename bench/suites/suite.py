"""A suite: the model for each role, and the defaults of each method."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NoReturn, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bench.errors import UsageError
from bench.suites.migration import REMOVED_SUITES, migrated
from facemodels.errors import ModelError
from facemodels.registry import MODELS
from facemodels.util.config_files import load_settings
from facemodels.util.suggestions import unknown_name
from methods.base import Parameters
from methods.registry import METHODS, find_method

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


class UnfilledRole(ModelError):
    pass


class RoleModels(dict[str, str]):
    """The model for each role that a suite fills. Asking for another role is a usage error."""

    def __missing__(self, role: str) -> NoReturn:
        raise UnfilledRole(f"The suite has no model for the role {role}: add one to its [models]")

    def filling(self, *roles: str) -> list[str]:
        return [self[role] for role in roles if role in self]


class Roles(BaseModel):
    """Any may be left out. The metrics that need it are then null, and such methods refused."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    finder: str | None = None
    """The search that gives built-in methods further faces, and that tracks faces in clips."""
    sid: str | None = None
    demographics: str | None = None
    emotion: str | None = None
    pose: str | None = None
    gaze: str | None = None
    attributes: str | None = None
    features: str | None = None
    identity_loss: str | None = None
    attribute_loss: str | None = None
    prior: str | None = None
    generator: str | None = None


class Suite(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1]
    name: str
    extends: str | None = None
    """A built-in suite, which gives the keys and the models that this one doesn't."""
    detectors: list[str] = Field(min_length=1)
    panel: list[str] = Field(min_length=1)
    """The recognisers that try to re-identify."""
    ladder: list[str] = ["embedded-recogniser-3"]
    """Further recognisers, which only the ladder of attacks uses."""
    batch_size: int = Field(8, ge=1)
    """The default of --batch-size."""
    worker_memory_gb: float = Field(0, ge=0, allow_inf_nan=False)
    """What each worker of --engine ray reserves."""
    models: Roles = Roles()
    methods: dict[str, dict[str, Any]] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_the_base(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = migrated(values)
        if (name := values.get("extends")) is None:
            return values
        if not isinstance(name, str) or name not in BUILT_IN:
            raise ValueError(unknown_name("suite", str(name), BUILT_IN))
        base = load_suite(name).model_dump(exclude={"name", "format_version"}, exclude_none=True)
        tables = (key for key in ("models", "methods") if isinstance(values.get(key), dict))
        return base | values | {key: base[key] | values[key] for key in tables}

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        _check_names(self)
        return self

    @property
    def roles(self) -> RoleModels:
        return RoleModels(self.models.model_dump(exclude_none=True))

    def parameters(self, method: str, given: Mapping[str, object]) -> Parameters:
        """The family's defaults, then the method's, then `given`, whose keys may be dotted."""
        entry = find_method(method)
        family = self.methods.get(entry.family or "", {})
        values = {key: family[key] for key in entry.parameters.model_fields if key in family}
        values = entry.parameters.fitted(values | self.methods.get(method, {}), given)
        for key, value in given.items():
            outer, dot, inner = key.partition(".")
            if dot:
                others = values.get(outer)
                value = {**(others if isinstance(others, Mapping) else {}), inner: value}
            values[outer] = value
        return entry.validate(values)


def load_suite(name_or_path: str | Path) -> Suite:
    path = BUILT_IN.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        if successor := REMOVED_SUITES.get(str(name_or_path)):
            raise UsageError(
                f"The suite {name_or_path} was removed in 0.2.0. Use {successor}, which has the "
                "same judges."
            )
        problem = unknown_name("suite", str(name_or_path), BUILT_IN)
        raise UsageError(f"{problem} A suite can also be the path of a TOML file.")
    return load_settings(path, Suite)


def _check_names(suite: Suite) -> None:
    if len(set(suite.panel)) < len(suite.panel):
        raise ValueError("panel names a recogniser twice, which would agree with itself.")
    folders = {"prior", "generator"}  # those may be any folder
    roles = suite.models.model_dump(exclude=folders, exclude_none=True)
    for model in (*suite.detectors, *suite.panel, *suite.ladder, *roles.values()):
        if model not in MODELS:
            raise ValueError(unknown_name("model", model, MODELS))
    known: dict[str, list[str]] = {}
    for name, entry in METHODS.items():
        for table in filter(None, (name, entry.family)):
            known.setdefault(table, []).extend(entry.parameters.model_fields)
    for table, defaults in suite.methods.items():
        if table not in known:
            raise ValueError(unknown_name("method", table, known))
        for key in defaults:
            if key not in known[table]:
                raise ValueError(unknown_name(f"{table} parameter", key, known[table]))
