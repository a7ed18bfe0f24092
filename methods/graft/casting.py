"""Make the stand-in for one face: a random person, fitted to the head that they must sit in.

Hair, ears, light and expression stay, and they make any face look like the source, and like the
source's other outputs. The steering network offsets what is usual for such a head. Then one short
step on a draft, in the codes and in the shading, brings this head nearer to the drawn person, and
takes its likeness to the source down towards a stranger's. Neither seeks the face farthest from
the source, which would point back to it.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facemodels.mesh.unwrapping import COARSE
from facemodels.util.fingerprint import hash_values
from methods.graft import grain, shading, views
from methods.graft.cues import cues_of
from methods.graft.donors import Donors
from methods.graft.draft import Draft, draft_of, drawn
from methods.graft.folds import without_folds
from methods.graft.networks import Networks
from methods.graft.people import People
from methods.graft.site import Change, Site
from methods.graft.steering import CODES, Steering

# Lengths are in the space of white noise, where a real face's is about 14.
LONGEST_STEP, REACH = 12.0, 14.0
# The cosine at which the push from the source ends. It fades on the way, so faces stop well short.
LEAST_LIKENESS = -0.22
# An attacker who learns from outputs can undo the push, but not the pull to the drawn person.
RATE, DRAWN_PERSON_WEIGHT, ATTRIBUTE_WEIGHT = 700.0, 1.5, 0.009
# Behind glasses or under a hat, a draft can stay this like the source. The push then counts more.
STUBBORN_LIKENESS, LEAST_DRAWN_SHARE = (0.4, 0.6), 0.3


class Casting:
    def __init__(self, networks: Networks, donors: Donors | None, strength: float) -> None:
        self._networks, self._model, self._donors = networks, networks.stand_ins, donors
        self._people, self._steering = People(self._model), Steering()
        self._share, self._emphasis = min(1, strength), max(1, strength)
        self.fingerprint = hash_values(self._people.fingerprint, self._steering.fingerprint)

    def change(self, site: Site, rng: np.random.Generator) -> Change:
        model, people, looks = self._model, self._people, site.impression.looks
        detail, male = model.detail(rng, looks), torch.tensor([looks.male]).float()
        if self._donors:
            donor = self._donors.draw(rng, looks)
            draw, given, texture = torch.zeros(1, CODES), donor.codes, donor.texture.float()
            person = donor.identity - people.usual_head
        else:
            draw, given, texture = people.drawn(rng, 1), torch.zeros(()), None
            person = draw @ people.responses.T
        moves, drift = self._steering(cues_of(site, model)[None], draw)
        white = draw + moves
        [first] = people.natural(given + model.codes(white, male), drift)
        draft = draft_of(site, model, texture)
        by_codes, by_light, likeness = self._gradients(site, draft, first, person)
        step = -RATE * people.keeping_bearing(model.codes(by_codes[None], male))
        white = _at_most(white + _at_most(step, LONGEST_STEP), np.hypot(float(draw.norm()), REACH))
        [last] = people.natural(given + model.codes(white, male), drift, self._emphasis)
        codes = last.double().numpy()
        texture = model.texture(codes) + (0 if texture is None else texture)
        shape = without_folds(model.shape(codes - site.own_codes), site.face.shape, site.layout)
        mottle, shade = grain.drawn_mottle(rng), shading.against(by_light, likeness, site)
        return Change(self._share * shape, texture, detail, self._share, mottle, shade)

    @torch.enable_grad()
    def _gradients(
        self, site: Site, draft: Draft, codes: Tensor, person: Tensor
    ) -> tuple[Tensor, Tensor, float]:
        """By the codes and by the light's brightness, with the draft's likeness to the source.

        `person` is the aim, less the usual face.
        """
        codes, usual = codes.detach().requires_grad_(), self._people.usual_face
        light = torch.zeros(3, *COARSE, requires_grad=True)
        picture = drawn(draft | {"shading": light}, codes, self._model, site.layout)[None]
        identity, logits = self._networks.glance(views.FACE.of(picture))
        source, source_logits = site.glances.of(views.FACE)
        like_source = functional.cosine_similarity(identity - usual, source - usual)
        loss = (like_source - LEAST_LIKENESS).relu() ** 2
        likeness = like_source.detach().item()
        weight = DRAWN_PERSON_WEIGHT * np.interp(
            likeness, STUBBORN_LIKENESS, (1, LEAST_DRAWN_SHARE)
        )
        loss -= weight * functional.cosine_similarity(identity - usual, person)
        loss += ATTRIBUTE_WEIGHT * views.attribute_loss(logits, source_logits)
        by_codes, by_light = torch.autograd.grad(loss, (codes, light))
        return by_codes, by_light[:1], likeness


def _at_most(vector: Tensor, length: float) -> Tensor:
    return vector * (length / max(length, float(vector.norm())))
