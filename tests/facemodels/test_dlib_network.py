import dlib
import numpy as np
import pytest

from facemodels.imaging.images import load_image
from facemodels.published.dlib_network import DlibNetwork
from facemodels.store.manifest import DLIB_RESNET


def test_it_gives_dlibs_own_embeddings(originals, dlib_weights):
    path = dlib_weights / DLIB_RESNET.name
    chips = [np.array(load_image(each).resize((150, 150))) for each in sorted(originals.iterdir())]
    chips = [*chips[:3], np.zeros_like(chips[0])]
    theirs = dlib.face_recognition_model_v1(str(path)).compute_face_descriptor(chips)
    assert DlibNetwork(path).embed(np.array(chips)) == pytest.approx(np.array(theirs), abs=1e-5)
