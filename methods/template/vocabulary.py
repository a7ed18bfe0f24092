"""The words, categories and thresholds of a description. `vocabulary.toml` is the default."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from string import Formatter
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from facemodels.class_names import ATTRIBUTES, EMOTIONS, ETHNICITIES, GENDERS
from facemodels.util.config_files import load_settings
from facemodels.util.fingerprint import hash_values
from facemodels.util.suggestions import unknown_name

DEFAULT_VOCABULARY = Path(__file__).with_name("vocabulary.toml")
LEVELS = 5  # strong negative, negative, subtle, positive, strong positive
SUBTLE = 2
DEMOGRAPHIC_SLOTS = (
    "age",
    "gender",
    "emotion",
    "ethnicity",
    "secondary_emotion",
    "secondary_ethnicity",
)

Percent = Annotated[float, Field(ge=0, le=100)]
Margin = Annotated[float, Field(ge=0, le=10)]
Wording = Annotated[list[str], Field(min_length=LEVELS, max_length=LEVELS)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Margins(_Table):
    left: Margin
    top: Margin
    right: Margin
    bottom: Margin


class Blending(_Table):
    """When a second class is named beside the likeliest, and in what words."""

    primary_below: Percent
    secondary_above: Percent
    clause: str
    words: dict[str, str]


class Category(_Table):
    slot: str
    subtle_slot: str | None = None
    """If set, the phrases of the subtle level go here instead."""
    boolean: dict[str, str] = {}
    scalar: dict[str, Wording] = {}
    gradient: dict[str, Wording] = {}
    otherwise: str = ""
    """Said when nothing else is."""


def slots_in(text: str) -> list[str]:
    fields = [
        (name, form, cast) for _, name, form, cast in Formatter().parse(text) if name is not None
    ]
    if any(form or cast for _, form, cast in fields):
        raise ValueError(f"{text!r}: a slot is a bare name in braces.")
    return [name for name, _, _ in fields]


def _check_known(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise ValueError(unknown_name(kind, name, known))


class Vocabulary(_Table):
    format_version: Literal[1]
    sentences: list[list[str]] = Field(min_length=1)
    margins: Margins
    gender: dict[str, str]
    emotion: Blending
    ethnicity: Blending
    categories: dict[str, Category]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for kind, words, classes in (
            ("gender", self.gender, GENDERS),
            ("emotion", self.emotion.words, EMOTIONS),
            ("ethnicity", self.ethnicity.words, ETHNICITIES),
        ):
            _check_known(kind, words, classes)
            if missing := [name for name in classes if not words.get(name)]:
                raise ValueError(f"There is no word for the {kind} {missing[0]!r}.")
        _check_known("slot", slots_in(self.emotion.clause), ["emotion"])
        _check_known("slot", slots_in(self.ethnicity.clause), ["ethnicity"])

        categories = self.categories.values()
        uses = Counter(name for c in categories for name in (*c.boolean, *c.scalar, *c.gradient))
        _check_known("attribute", uses, ATTRIBUTES)
        if twice := [name for name, count in uses.items() if count > 1]:
            raise ValueError(f"{twice[0]} is listed twice. An attribute has one category and type.")
        filled = [slot for c in categories for slot in (c.slot, c.subtle_slot) if slot]
        said = [slot for forms in self.sentences for form in forms for slot in slots_in(form)]
        _check_known("slot", said, [*DEMOGRAPHIC_SLOTS, *filled])
        _check_known("slot", filled, [slot for slot in said if slot not in DEMOGRAPHIC_SLOTS])
        return self

    @property
    def fingerprint(self) -> str:
        return hash_values(self.model_dump_json())  # the order of the keys orders the phrases


def load_vocabulary(path: Path | str | None) -> Vocabulary:
    return load_settings(Path(path or DEFAULT_VOCABULARY).expanduser(), Vocabulary)
