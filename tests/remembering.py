"""Patches that spare a test the work that an earlier test has done on the same input."""

import hashlib
import pickle
import uuid
from collections import defaultdict
from copy import copy
from functools import cache

import torch
import typer.testing

from bench.attacks import rearrangement, restoration
from bench.boards import entries
from bench.data.datasets import hash_if_readable
from bench.execution import pipeline
from bench.reporting import figure
from facemodels.detectors import DlibHog, Mtcnn
from facemodels.loader import ModelLoader
from facemodels.mtcnn import Cascade
from facemodels.search.search import FaceSearch
from facemodels.search.yunet import YuNet
from facemodels.store import lookup
from facemodels.util import software_hash
from methods.graft.networks import Networks
from metrics import fusion

MOST_RESTORERS = 60  # of 5 MB each
MOST_PICTURES = 400
LARGE_BYTES = 1_000_000
_answers = defaultdict(dict)


def _everything(*arguments, **named):
    return arguments, named


def _remember(patch, owner, name, about=_everything, most=None):
    """For a pure function. `about` gives all that its answer depends on."""
    function, answers = getattr(owner, name), _answers[owner, name]

    def once(*arguments, **named):
        key = hashlib.sha256(pickle.dumps(about(*arguments, **named))).digest()
        if (answer := answers.pop(key, None)) is None:
            answer = function(*arguments, **named)
        answers[key] = answer
        for oldest in list(answers)[:-most] if most else ():
            answers.pop(oldest, None)  # another thread may have
        return copy(answer)

    patch.setattr(owner, name, once)


def _share(patch, owner, name, about, folder):
    """As `_remember`, and the other workers find the answer in `folder`."""
    function = getattr(owner, name)

    def once(*arguments, **named):
        key = hashlib.sha256(pickle.dumps((owner.__name__, name, about(*arguments, **named))))
        if (path := folder / key.hexdigest()).exists():
            return pickle.loads(path.read_bytes())
        answer, partial = function(*arguments, **named), path.with_name(uuid.uuid4().hex)
        partial.write_bytes(pickle.dumps(answer))
        partial.replace(path)
        return answer

    patch.setattr(owner, name, once)


def share_small_models(patch):
    load, models = ModelLoader._load, {}

    def once(loader, name):
        if not (name.startswith("embedded-") or name in ("dlib", "dlib-hog", "mtcnn", "yunet")):
            return load(loader, name)
        key = name, loader.device_name, loader.inputs_hash(name)
        if key not in models:
            models[key] = load(loader, name)
        return models[key]

    patch.setattr(ModelLoader, "_load", once)


def hash_each_file_once(patch):
    """Each command hashes its weights, and each new entry its outputs' pixels."""

    def version(path):
        return str(path.resolve()), path.stat().st_ctime_ns

    def large_version(path):
        """A test may rewrite a small file within one tick of the clock."""
        return version(path) if path.stat().st_size > LARGE_BYTES else path.read_bytes()

    _remember(patch, software_hash, "hash_file", version)
    _remember(patch, lookup, "hash_file", large_version)
    _remember(patch, entries, "source_hash", hash_if_readable)


def derive_each_key_once(patch):
    _remember(patch, hashlib, "scrypt")


def build_the_command_once(patch):
    patch.setattr(typer.testing, "_get_command", cache(typer.main.get_command))


def encode_each_output_once(patch):
    def picture(image):
        return image.mode, image.size, image.info, image.getpalette(), image.tobytes()

    _remember(patch, pipeline, "encode_png", picture, most=MOST_PICTURES)


def detect_in_each_picture_once(patch, folder):
    """For the tests that have no cache, or one of their own. PyTorch's modes could matter."""

    def picture(detector, image, border):
        modes = torch.is_autocast_enabled("cpu"), torch.is_grad_enabled(), torch.get_num_threads()
        return image.size, image.tobytes(), border, modes, getattr(detector, "_device", None)

    for detector in (DlibHog, Mtcnn):
        _share(patch, detector, "_find", picture, folder)


def learn_each_lesson_once(patch):
    _remember(patch, fusion, "_fitted")
    _remember(patch, restoration, "Restorer", most=MOST_RESTORERS)
    _remember(patch, rearrangement, "_best_match")


def read_each_face_once(patch):
    """`graft`'s tests put many stand-ins on the same few faces."""

    def face(networks, image, *more):
        return networks.fingerprints, str(networks._device), image.size, image.tobytes(), more

    _remember(patch, Networks, "read", face, most=MOST_PICTURES)
    _remember(patch, Networks, "impression", face, most=MOST_PICTURES)


def draw_each_chart_once(patch, folder):
    _share(patch, figure, "rendered", lambda *arguments: repr(arguments), folder)


def search_each_view_once(patch, folder):
    """`apply` and `audit` look at the same views, and so do their tests."""

    def view(detector, image, *more, **named):
        return getattr(detector, "fingerprint", None), image.size, image.tobytes(), more, named

    _share(patch, FaceSearch, "survey", view, folder)
    _share(patch, YuNet, "candidates", view, folder)
    _share(patch, Cascade, "faces", view, folder)
