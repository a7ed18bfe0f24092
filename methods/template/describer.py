"""The text stage as a whole: attribute classifiers, a vocabulary and a calibration."""

from collections.abc import Mapping
from pathlib import Path

from facemodels.loader import ModelLoader
from facemodels.util.fingerprint import hash_values
from methods.template.calibration import load_means
from methods.template.record import Extractor, Record
from methods.template.text import describe
from methods.template.vocabulary import load_vocabulary


class Describer(Extractor):
    def __init__(
        self,
        loader: ModelLoader,
        roles: Mapping[str, str],
        vocabulary: Path | str | None = None,
        calibration: Path | str | None = None,
    ) -> None:
        self._vocabulary = load_vocabulary(vocabulary)
        super().__init__(loader, roles, self._vocabulary.margins)
        model = roles["attributes"]
        self._means = load_means(calibration, model, self.fingerprints[model])
        means = {name: each.model_dump() for name, each in self._means.items()}
        self.calibrated = bool(means)
        self.wording = {
            "vocabulary": self._vocabulary.fingerprint,
            "calibration": hash_values(means) if means else "none: even levels",
        }
        """What shapes a text besides the record, for the result."""

    def text(self, record: Record) -> str:
        return describe(record, self._vocabulary, self._means)
