"""From a record to its description, by fixed rules (the paper's sections 4.6 and 5.1)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from methods.template.calibration import EVEN_LEVELS, Means
from methods.template.record import Record
from methods.template.vocabulary import (
    SUBTLE,
    Blending,
    Category,
    Vocabulary,
    slots_in,
)

UNCALIBRATED_THRESHOLD = 0.5
VOWEL_SOUND = re.compile(r"8|1[18](?!\d)|hon|hour|heir|(?!eu|uni|us[eu]|one)[aeiou]", re.IGNORECASE)


def describe(record: Record, vocabulary: Vocabulary, means: Mapping[str, Means]) -> str:
    phrases: dict[str, list[str]] = defaultdict(list)
    for category in vocabulary.categories.values():
        said = [each for each in _phrases(category, record.attributes, means) if each[1]]
        for level, phrase in said or [(None, category.otherwise)]:
            slot = (
                category.subtle_slot if level == SUBTLE and category.subtle_slot else category.slot
            )
            phrases[slot] += [phrase] if phrase else []
    slots = {slot: _listed(words) for slot, words in phrases.items() if words}
    slots |= {"age": str(record.age), "gender": vocabulary.gender[_ranked(record.gender)[0]]}
    slots |= _blended("emotion", record.emotion, vocabulary.emotion)
    slots |= _blended("ethnicity", record.ethnicity, vocabulary.ethnicity)

    sentences = (
        next((_fill(form, slots) for form in forms if slots.keys() >= set(slots_in(form))), "")
        for forms in vocabulary.sentences
    )
    return " ".join(filter(None, sentences))


def _phrases(
    category: Category, scores: Mapping[str, float], means: Mapping[str, Means]
) -> Iterator[tuple[int | None, str]]:
    """Each phrase with its intensity level."""
    for name, phrase in category.boolean.items():
        if scores[name] > (means[name].positive if name in means else UNCALIBRATED_THRESHOLD):
            yield None, phrase
    wording = category.scalar | category.gradient
    for name in (*category.scalar, *_leading({n: scores[n] for n in category.gradient}, means)):
        level = means.get(name, EVEN_LEVELS).level(scores[name])
        yield level, wording[name][level]


def _leading(group: Mapping[str, float], means: Mapping[str, Means]) -> list[str]:
    """The dominant attribute of a gradient group, and the runner-up if |p₂ - μ₁| ≤ δ₂."""
    ranked = _ranked(group)[:2]
    if len(ranked) == 2:
        first, second = (means.get(name, EVEN_LEVELS) for name in ranked)
        if abs(group[ranked[1]] - first.positive) > second.delta:
            return ranked[:1]
    return ranked


def _blended(kind: str, percentages: Mapping[str, float], rule: Blending) -> dict[str, str]:
    first, second = _ranked(percentages)[:2]
    blend = percentages[first] < rule.primary_below and percentages[second] > rule.secondary_above
    clause = f" {_fill(rule.clause, {kind: rule.words[second]})}" if blend and rule.clause else ""
    return {kind: rule.words[first], f"secondary_{kind}": clause}


def _ranked(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda name: (-scores[name], name))


def _listed(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)}{',' * (len(others) > 1)} and {last}" if others else last


def _fill(form: str, slots: Mapping[str, str]) -> str:
    """An `a` before a slot becomes `an` where the slot's words need it."""

    def article(match: re.Match[str]) -> str:
        return match[1] + "n" * bool(VOWEL_SOUND.match(slots[match[2]]))

    return re.sub(r"\b([Aa])(?= \{([^{}]+)\})", article, form).format_map(slots)
