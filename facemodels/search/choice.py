"""Which search covers and audits a release: YuNet's, or the built-in one if it can't be had."""

import logging
from dataclasses import dataclass

from facemodels.errors import NotHere
from facemodels.loader import ModelLoader
from facemodels.protocols import Finder
from facemodels.store.manifest import YUNET

log = logging.getLogger("deidbench")

BEST, BUILT_IN = "yunet", "mtcnn-hog"
WITHOUT_YUNET = (
    "YuNet is not on this machine, so faces are sought with the built-in detectors, which are "
    f"slower and miss more, above all under 20 px. Put {YUNET.name} from {YUNET.source} in a "
    "folder, and set BENCH_WEIGHTS to it."
)


@dataclass(frozen=True)
class FinderChoice:
    name: str
    """In the model registry."""

    @property
    def caveat(self) -> str | None:
        """For the report. `best_finder` has logged it."""
        return WITHOUT_YUNET if self.name == BUILT_IN else None

    def load(self, loader: ModelLoader) -> Finder:
        return loader.get(self.name, Finder)


def best_finder(loader: ModelLoader) -> FinderChoice:
    """Not for scoring, where a suite names the finder so that no score depends on a download."""
    try:
        loader.store.get((YUNET,))
    except NotHere:
        log.warning(WITHOUT_YUNET)
        return FinderChoice(BUILT_IN)
    return FinderChoice(BEST)
