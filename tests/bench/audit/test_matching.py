"""The arithmetic of a match, on made-up embeddings."""

from pathlib import Path

import numpy as np

from bench.audit.matching import Embedded, Matcher
from bench.data.datasets import Item
from facemodels.protocols import OperatingPoint

POINT = OperatingPoint(0.8)  # about 1% of strangers are within it
SAMPLE = np.random.default_rng(99).normal(size=(6, 128))


def matched(sources, outputs):
    photos = [
        Embedded(
            Item(f"{number}.png", Path()), [], [0], {"net": source[None]}, {"net": output[None]}, 0,
            np.ones((1, 1), bool), {"net": np.array([POINT.threshold])}, [None], source, output,
        )
        for number, (source, output) in enumerate(zip(sources, outputs, strict=True))
    ]  # fmt: skip
    matches, _ = Matcher(photos, {"net": POINT}, lambda: {"net": SAMPLE}).matches(["net"])
    near = sum(photo.is_near("net", POINT).item() for photo in photos)
    return [match.photo for match in matches], near


def test_a_thousand_covered_faces_do_not_fail_by_chance_and_one_left_does():
    for seed in range(5):
        sources, outputs = np.random.default_rng(seed).normal(size=(2, 1000, 128))
        matches, near = matched(sources, outputs)
        assert (matches, near > 3) == ([], True)
    outputs[7] += sources[7]
    assert matched(sources, outputs)[0] == [7]


def test_an_output_that_is_near_to_everyone_matches_no_one():
    sources = np.random.default_rng(0).normal(size=(100, 128)) + 0.35
    matches, near = matched(sources, np.ones((100, 128)))
    assert (matches, near > 80) == ([], True)


def test_a_person_who_is_in_every_photo_is_not_their_own_stranger():
    person, *noise = np.random.default_rng(0).normal(size=(201, 128))
    sources, outputs = person + 0.5 * np.array(noise[:100]), np.array(noise[100:])
    outputs[3] = person + 0.5 * outputs[3]
    assert matched(sources, outputs)[0] == [3]
