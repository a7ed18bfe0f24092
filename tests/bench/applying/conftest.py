import pytest
from PIL import Image

from bench.applying import moving
from facemodels.imaging.images import load_image


@pytest.fixture(autouse=True)
def _with_yunet(yunet_weights):
    pass


@pytest.fixture(autouse=True)
def _own_user_data(tmp_path, monkeypatch):
    monkeypatch.setattr(moving, "user_data_path", lambda name: tmp_path / "user-data" / name)


@pytest.fixture
def event(couple, tmp_path):
    (folder := tmp_path / "event" / "day 1").mkdir(parents=True)
    couple.save(folder / "a.png")
    Image.linear_gradient("L").resize((64, 48)).save(folder.parent / "wall.jpg")
    return folder.parent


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
