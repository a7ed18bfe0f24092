"""An embedded recogniser as a function of pixels, through which gradients flow."""

from torch import Tensor
from torch.nn import functional

from facemodels.embedded.models import EmbeddedRecogniser, ThirdEmbeddedRecogniser
from facemodels.protocols import Model


class DifferentiableRecogniser:
    def __init__(self, recogniser: Model) -> None:
        assert isinstance(recogniser, EmbeddedRecogniser | ThirdEmbeddedRecogniser)
        self.frame, self.size, self._network = (
            recogniser.FRAME,
            recogniser.SIZE,
            recogniser._network,
        )

    def __call__(self, crops: Tensor) -> Tensor:
        """Unit embeddings of crops in [-1, 1]: one pass, without the mirror image."""
        return functional.normalize(self._network(crops))
