import pytest
from PIL import Image

from facemodels.imaging.images import load_image


@pytest.fixture(autouse=True)
def _with_yunet(yunet_weights):
    pass


@pytest.fixture(scope="session")
def heads(originals):
    """Two portraits at 96 px. Each has its eyes, nose and mouth within (34, 42, 62, 76)."""
    return [load_image(path).resize((96, 96)) for path in sorted(originals.iterdir())[:2]]


@pytest.fixture(scope="session")
def couple(heads):
    image = Image.new("RGB", (224, 112), (90, 140, 200))
    image.paste(heads[0], (0, 0))
    image.paste(heads[1], (100, 0))
    return image
