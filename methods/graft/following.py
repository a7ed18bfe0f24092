"""Hold one stand-in on a face, through the frames of a clip."""

from dataclasses import replace

import numpy as np
from PIL import Image

from facemodels.imaging.faces import Face, Region
from facemodels.mesh.points import Array, eye_distance, five_landmarks, rigid_fit
from facemodels.mesh.reader import Reading
from facemodels.mesh.traits import Impression, Looks
from methods.base import Unfit
from methods.graft.networks import Networks
from methods.graft.site import Change, Site

# In eye distances. A smaller move of a point is mostly the network's noise, and is damped.
JITTER, LEAST_FOLLOWED = 0.03, 0.35
FRAMES_TO_RECOVER = 3  # so that a face at a limit doesn't flicker between mask and stand-in


def steadied(points: Array, earlier: Array) -> Array:
    """Quick moves, such as a blink or a turn, are followed at once (after Casiez et al., 2012)."""
    size = JITTER * eye_distance(points)
    turn, offset = rigid_fit(points, earlier)
    carried = earlier @ turn + offset

    def followed(step: Array) -> Array:
        share = np.linalg.norm(step[:, :2], axis=1, keepdims=True) / size
        return np.asarray(step * share.clip(LEAST_FOLLOWED, 1))

    return earlier + followed(carried - earlier) + followed(points - carried)


class Following:
    def __init__(self, networks: Networks, change: Change, looks: Looks) -> None:
        self._networks, self._change, self._looks = networks, change, looks
        self._last: tuple[Reading, Impression] | None = None
        self._waiting, self._why = 0, ""

    def __call__(self, image: Image.Image, face: Face) -> tuple[Image.Image, Region]:
        try:
            site = self._site(image, face)
        except Unfit as why:
            self._last, self._waiting, self._why = None, FRAMES_TO_RECOVER, str(why)
            raise
        self._last = site.reading, site.impression
        if self._waiting:
            self._waiting -= 1
            raise Unfit(self._why)
        return site.grafted(self._change)

    def _site(self, image: Image.Image, face: Face) -> Site:
        networks, last = self._networks, self._last
        reading = networks.read(image, face, five_landmarks(last[0].points) if last else None)
        impression = replace(networks.impression(image, reading), looks=self._looks)
        if last:
            reading = replace(reading, points=steadied(reading.points, last[0].points))
            smile_logit = (impression.smile_logit + last[1].smile_logit) / 2
            impression = replace(impression, smile_logit=smile_logit)
        return Site(image, reading, impression, networks.layout, networks.stand_ins)
