"""How many descriptions a vocabulary allows, and how alike real ones are (sections 5.2, 5.3.1)."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from rapidfuzz import fuzz, process

from methods.template.vocabulary import Blending, Vocabulary, slots_in

AGE_GROUPS = 8  # as the paper counts, though a description gives the year
# In percent, and each includes its upper end.
SIMILARITY_BANDS = {"over 90": 90, "80 to 90": 80, "70 to 80": 70, "up to 70": -1}
ROWS_AT_ONCE = 256


def capacity(vocabulary: Vocabulary) -> dict[str, int]:
    """The factors of Eq. 2 and their product. Equal phrases count once."""
    said = {slot for forms in vocabulary.sentences for form in forms for slot in slots_in(form)}
    categories = vocabulary.categories.values()

    def blends(kind: str, rule: Blending) -> int:
        words = len(set(rule.words.values()))
        possible = rule.clause and rule.primary_below > 0 and rule.secondary_above < 50
        # A second class is any of the others, or none.
        second = words if possible and f"secondary_{kind}" in said else 1
        return (words if kind in said else 1) * second

    def group(wordings: Sequence[Sequence[str]]) -> int:
        """Eq. 1: one attribute of the group at any level, or two."""
        levels = [len(set(wording)) for wording in wordings]
        return sum(levels) + sum(a * b for a, b in combinations(levels, 2)) or 1

    factors = {
        "categorical": AGE_GROUPS ** ("age" in said)
        * len(set(vocabulary.gender.values())) ** ("gender" in said)
        * blends("emotion", vocabulary.emotion)
        * blends("ethnicity", vocabulary.ethnicity),
        "gradient": math.prod(group(list(each.gradient.values())) for each in categories),
        "scalar": math.prod(len(set(w)) for each in categories for w in each.scalar.values()),
        "boolean": 2 ** sum(bool(w) for each in categories for w in each.boolean.values()),
    }
    return factors | {"total": math.prod(factors.values())}


def normalised(description: str) -> str:
    return " ".join(re.sub(r"\d+", "x", description.lower()).split())


def similarity_bands(descriptions: Sequence[str]) -> dict[str, int]:
    """Every pair, by RapidFuzz's ratio: twice the longest common subsequence over both lengths."""
    texts = [normalised(each) for each in descriptions]
    cuts = np.array(list(SIMILARITY_BANDS.values()))
    counts = np.zeros(len(cuts), int)
    for start in range(0, len(texts), ROWS_AT_ONCE):
        rows, later = texts[start : start + ROWS_AT_ONCE], texts[start:]
        ratios = process.cdist(rows, later, scorer=fuzz.ratio, dtype=np.float64, workers=-1)
        pairs = ratios[np.triu_indices(len(rows), 1, len(later))].round(9)
        counts += np.bincount((pairs[:, None] > cuts).argmax(1), minlength=len(cuts))
    return dict(zip(SIMILARITY_BANDS, counts.tolist(), strict=True))


def identical_pairs(descriptions: Sequence[str]) -> int:
    return sum(math.comb(count, 2) for count in Counter(map(normalised, descriptions)).values())
