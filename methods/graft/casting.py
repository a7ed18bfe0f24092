"""Make the stand-in for one face: a random person, fitted to the head that they must sit in.

Hair, ears, light and expression stay, and they make any face look like the source, and like the
source's other outputs. So two short steps on a draft bring the head nearer to the drawn person,
and take its likeness to the source down towards a stranger's. They don't seek the face farthest
from the source, which would point back to it.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facemodels.class_names import ATTRIBUTES
from facemodels.embedded.models import load_tensors
from facemodels.mesh.points import Array
from facemodels.mesh.traits import Looks, impression_of
from methods.graft import views
from methods.graft.donors import Donors
from methods.graft.draft import Draft
from methods.graft.networks import Networks
from methods.graft.site import Change, Site

# Lengths are in the space of white noise, where a real face's is about 14.
DRAW_LENGTH, LONGEST_STEP, REACH = 9.0, 9.0, 13.0
TELLING_DIRECTIONS, OTHER_DIRECTIONS_SHARE = 30, 0.6
# The cosine at which the push from the source ends. It fades on the way, so faces stop well short.
LEAST_LIKENESS = -0.15
RATE, DRAWN_PERSON_WEIGHT, ATTRIBUTE_WEIGHT = 450.0, 0.9, 0.009
KEPT = [ATTRIBUTES.index(name) for name in ("Male", "Smiling", "Young", "Mouth_Slightly_Open")]
SURE_LOGIT = 6.0
MOST_CODE, MOST_PROPORTION = 3.0, 1.9  # in deviations; beyond them lie caricatures
DRIFT_UNDONE = 0.7


@dataclass(frozen=True)
class _Person:
    white: Array
    """Their codes, before `EmbeddedStandIns.root`. Only this part is fitted."""
    codes: Array | float
    texture: Tensor | None
    identity: Tensor
    """Whom they look like, less the usual face."""


class Casting:
    def __init__(self, networks: Networks, donors: Donors | None, strength: float) -> None:
        self._networks, self._model, self._donors = networks, networks.stand_ins, donors
        self._share, self._emphasis = min(1, strength), max(1, strength)
        stored, self.fingerprint = load_tensors("stand-in-responses")
        self._usual_head, self._usual_face = stored["usual_head"], stored["usual_face"]
        # How an output responds to each code. Its bearing is its pitch, smile, gender and age.
        self._identity, self._bearing = (
            stored[name].double().numpy() for name in ("identity", "bearing")
        )
        root = self._model.root(0.5)
        undo = np.linalg.pinv(self._bearing @ root)
        self._undo_bearing = root @ undo
        self._keeping_bearing = np.eye(len(root)) - undo @ self._bearing @ root
        *_, directions = np.linalg.svd(self._identity @ root @ self._keeping_bearing, False)
        self._telling = directions[:TELLING_DIRECTIONS].T @ directions[:TELLING_DIRECTIONS]

    def change(self, site: Site, rng: np.random.Generator) -> Change:
        model, looks = self._model, site.impression.looks
        own = model.codes_of(site.face.shape, site.traits)
        detail, person = model.detail(rng, looks), self._drawn(rng, looks)
        codes = self._fitted(person, site, own)
        texture = model.texture(codes) + (0 if person.texture is None else person.texture)
        return Change(self._share * model.shape(codes - own), texture, detail, self._share)

    def _drawn(self, rng: np.random.Generator, looks: Looks) -> _Person:
        if self._donors:
            donor = self._donors.draw(rng, looks)
            identity = torch.from_numpy(donor.identity).float() - self._usual_head
            return _Person(0 * donor.codes, donor.codes, donor.texture.float(), identity)
        white = rng.standard_normal(len(self._telling))
        telling = self._telling @ white
        # Every draw is equally far from the average, so none is a caricature or a nobody.
        scale = DRAW_LENGTH / np.linalg.norm(telling)
        white = scale * telling + OTHER_DIRECTIONS_SHARE * (white - telling)
        identity = torch.from_numpy(self._identity @ self._model.root(looks.male) @ white)
        return _Person(white, 0, None, identity.float())

    def _fitted(self, person: _Person, site: Site, own: Array) -> Array:
        root, white = self._model.root(site.impression.looks.male), person.white
        longest, drift = np.hypot(np.linalg.norm(white), REACH), np.zeros(len(self._bearing))
        first = self._natural(person.codes + root @ white, drift)
        draft = Draft(site, self._model, first, own, person.texture)
        sources = site.glances.identities, site.glances.logits
        for view, source, source_logits in zip(views.VIEWS, *sources, strict=True):
            now = self._natural(person.codes + root @ white, drift)
            with torch.enable_grad():
                codes = torch.from_numpy(now).float().requires_grad_()
                [identity], logits = self._networks.glance(view.of(draft(codes)))
                usual = self._usual_face if view.face_alone else self._usual_head
                loss = _identity_loss(identity - usual, source - usual, person.identity)
                loss += ATTRIBUTE_WEIGHT * _attribute_loss(logits[0], source_logits)
                [gradient] = torch.autograd.grad(loss, codes)
            if view == views.HEAD:
                drift = _drift(site, logits.detach())
            step = -RATE * self._keeping_bearing @ (root @ gradient.double().numpy())
            white = _at_most(white + _at_most(step, LONGEST_STEP), longest)
        return self._natural(person.codes + root @ white, drift, self._emphasis)

    def _natural(self, codes: Array, drift: Array, emphasis: float = 1) -> Array:
        """With the source's bearing, and no caricature."""
        codes = emphasis * MOST_CODE * np.tanh(codes / MOST_CODE)
        codes -= self._undo_bearing @ (self._bearing @ codes + drift)
        return self._model.in_proportion(codes, emphasis * MOST_PROPORTION)


def _identity_loss(identity: Tensor, source: Tensor, drawn: Tensor) -> Tensor:
    like_source, like_drawn = functional.cosine_similarity(identity, torch.stack([source, drawn]))
    return torch.sub((like_source - LEAST_LIKENESS).relu() ** 2, DRAWN_PERSON_WEIGHT * like_drawn)


def _attribute_loss(logits: Tensor, source: Tensor) -> Tensor:
    ours, theirs = (each[KEPT].clamp(-SURE_LOGIT, SURE_LOGIT) for each in (logits, source))
    return functional.mse_loss(ours, theirs)


def _drift(site: Site, logits: Tensor) -> Array:
    """What the usual texture alone does to the bearing."""
    before, after = site.impression, impression_of(site.reading, logits)
    smile, male = after.smile_logit - before.smile_logit, after.male_logit - before.male_logit
    return np.multiply(DRIFT_UNDONE, [0, smile, male, 0])


def _at_most(vector: Array, length: float) -> Array:
    return np.asarray(vector * length / max(length, float(np.linalg.norm(vector))))
