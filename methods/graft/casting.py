"""Make the stand-in for one face: a random draw, adjusted to the head that it must sit in.

Hair, ears, light and expression stay, and they make any face look a little like the source. So a
draft of the head is judged, with an average texture and its proportions partly evened out, and
the draw is moved a fixed distance away from whom that draft looks like. No candidates are
compared with the source: the farthest of them would point back to it.
"""

import numpy as np
from torch import Tensor

from facemodels.embedded.models import load_tensors
from facemodels.mesh.points import Array
from facemodels.mesh.traits import Looks, impression_of
from methods.graft.donors import Donors
from methods.graft.networks import Networks
from methods.graft.site import Change, Site

# Lengths are in the space of white noise, where a real face's is about 14. A longer step away
# fools a recogniser more, but it is alike for one person's photos, and so links their outputs.
DRAW_LENGTH, STEP_AWAY = 11.5, 10.5
TELLING_DIRECTIONS, OTHER_DIRECTIONS_SHARE = 30, 0.2
RIDGE = 0.5  # of the strongest response, squared
EVENED_OUT = 0.35
MOST_CODE, MOST_PROPORTION = 3.0, 2.3  # in deviations; beyond them lie caricatures
DRIFT_UNDONE = 0.7


class Casting:
    def __init__(self, networks: Networks, donors: Donors | None, strength: float) -> None:
        self._networks, self._model, self._donors = networks, networks.stand_ins, donors
        self._share, self._emphasis = min(1, strength), max(1, strength)
        stored, self.fingerprint = load_tensors("stand-in-responses")
        # How a draft responds to each code. Its bearing is its pitch, smile, gender and age.
        identity, self._bearing, self._usual_identity = (
            stored[name].double().numpy() for name in ("identity", "bearing", "usual_identity")
        )
        root = self._model.root(0.5)
        undo = np.linalg.pinv(self._bearing @ root)
        self._undo_bearing = root @ undo
        keeping_bearing = np.eye(len(root)) - undo @ self._bearing @ root
        axes, responses, directions = np.linalg.svd(identity @ root @ keeping_bearing, False)
        self._telling = directions[:TELLING_DIRECTIONS].T @ directions[:TELLING_DIRECTIONS]
        gains = responses / (responses**2 + RIDGE * responses[0] ** 2)
        self._towards = directions.T * gains @ axes.T

    def change(self, site: Site, rng: np.random.Generator) -> Change:
        model, before = self._model, site.impression
        own = model.codes_of(site.face.shape, site.traits)
        identity, logits = self._networks.judged(*site.draft(model.shape(-EVENED_OUT * own)))
        away = _of_length(self._towards @ (self._usual_identity - identity), STEP_AWAY)
        detail = model.detail(rng, before.looks)
        codes, texture = self._drawn(rng, before.looks)
        codes = codes + model.root(before.looks.male) @ away
        codes = self._emphasis * MOST_CODE * np.tanh(codes / MOST_CODE)

        after = impression_of(site.reading, logits)
        drift = [0, after.smile_logit - before.smile_logit, after.male_logit - before.male_logit, 0]
        codes -= self._undo_bearing @ (self._bearing @ codes + DRIFT_UNDONE * np.array(drift))
        codes = model.in_proportion(
            codes + (1 - EVENED_OUT) * own, self._emphasis * MOST_PROPORTION
        )
        shape = self._share * model.shape(codes - own)
        return Change(shape, texture + model.texture(codes), detail, self._share)

    def _drawn(self, rng: np.random.Generator, looks: Looks) -> tuple[Array, Tensor | float]:
        """Codes, and any texture beside them."""
        if self._donors:
            donor = self._donors.draw(rng, looks)
            return donor.codes, donor.texture.float()
        white = rng.standard_normal(len(self._telling))
        telling = self._telling @ white
        # Every draw is equally far from the average, so none is a caricature or a nobody.
        white = _of_length(telling, DRAW_LENGTH) + OTHER_DIRECTIONS_SHARE * (white - telling)
        return self._model.root(looks.male) @ white, 0


def _of_length(vector: Array, length: float) -> Array:
    return np.asarray(length * vector / np.linalg.norm(vector))
