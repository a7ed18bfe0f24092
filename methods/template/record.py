"""One face's predicted attributes: the paper's `combined.json` (its sections 4.2 to 4.4)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from facemodels.class_names import ATTRIBUTES, EMOTIONS, ETHNICITIES, GENDERS, split_demographics
from facemodels.imaging.faces import FaceInImage
from facemodels.loader import ModelLoader
from facemodels.protocols import AttributeClassifier, DemographicsClassifier, EmotionClassifier
from methods.template.vocabulary import Margins


class Record(BaseModel):
    """Gender, emotion and ethnicity are percentages, and the attributes lie between 0 and 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    age: int
    gender: dict[str, float]
    emotion: dict[str, float]
    ethnicity: dict[str, float]
    attributes: dict[str, float]


def region_of_interest(subject: FaceInImage, margins: Margins) -> FaceInImage:
    """The face's box, grown to take in hair and neck, and clipped to the photo."""
    left, top, right, bottom = subject.face.box
    width, height = right - left, bottom - top
    region = (
        max(0, round(left - margins.left * width)),
        max(0, round(top - margins.top * height)),
        min(subject.image.width, round(right + margins.right * width)),
        min(subject.image.height, round(bottom + margins.bottom * height)),
    )
    return FaceInImage(subject.image.crop(region), subject.face.shifted(-region[0], -region[1]))


def _named(names: Sequence[str], values: Iterable[float], scale: float) -> dict[str, float]:
    # Rounded, so that the record as it is printed decides the text.
    digits = 2 if scale == 100 else 4
    return {n: round(float(v) * scale, digits) for n, v in zip(names, values, strict=True)}


class Extractor:
    def __init__(self, loader: ModelLoader, roles: Mapping[str, str], margins: Margins) -> None:
        self._margins = margins
        self._demographics = loader.get(roles["demographics"], DemographicsClassifier)
        self._emotion = loader.get(roles["emotion"], EmotionClassifier)
        self._attributes = loader.get(roles["attributes"], AttributeClassifier)
        self.fingerprints = {
            roles["demographics"]: self._demographics.fingerprint,
            roles["emotion"]: self._emotion.fingerprint,
            roles["attributes"]: self._attributes.fingerprint,
        }

    def records(self, subjects: Sequence[FaceInImage]) -> list[Record]:
        regions = [region_of_interest(subject, self._margins) for subject in subjects]
        return [
            Record(
                age=int(age),
                gender=_named(GENDERS, gender, 100),
                emotion=_named(EMOTIONS, emotion, 100),
                ethnicity=_named(ETHNICITIES, ethnicity, 100),
                attributes=_named(ATTRIBUTES, attributes, 1),
            )
            for (gender, ethnicity, age), emotion, attributes in zip(
                map(split_demographics, self._demographics.demographics(regions)),
                self._emotion.emotion(regions),
                self._attributes.attributes(regions),
                strict=True,
            )
        ]

    def attributes(self, subjects: Sequence[FaceInImage]) -> NDArray[np.float64]:
        regions = [region_of_interest(subject, self._margins) for subject in subjects]
        return self._attributes.attributes(regions).astype(float)
