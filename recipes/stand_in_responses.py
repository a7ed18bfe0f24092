"""Measure how a draft's identity, pitch, smile, gender and age respond to the stand-ins' codes."""

import numpy as np
import torch
from safetensors.torch import save_file

from facemodels.embedded import WEIGHTS
from facemodels.embedded.networks import EMBEDDING_SIZE
from facemodels.loader import ModelLoader
from facemodels.mesh.points import SURFACE, Array, five_landmarks, pitch_and_yaw, rigid_fit
from facemodels.mesh.reader import EmbeddedMesh
from facemodels.mesh.traits import impression_of
from methods.base import Unfit
from methods.graft.networks import Networks
from methods.graft.site import Site
from recipes.augment import draw
from recipes.meshed_photos import meshed_photos
from recipes.options import holdout_parser

PAIRS_A_PHOTO = 4
SHARES = {"hq": 0.6, "fairface": 0.25, "celeba": 0.15}


def _judged(networks: Networks, mesh: EmbeddedMesh, site: Site, codes: Array) -> Array:
    model = networks.stand_ins
    shape = model.shape(codes - model.codes_of(site.face.shape, site.traits))
    draft, landmarks = site.draft(shape, model.texture(codes))
    reading = mesh.read(draft, landmarks)
    identity, logits = networks.judged(draft, five_landmarks(reading.points))
    said = impression_of(reading, logits)
    pitch, _ = pitch_and_yaw(rigid_fit(reading.points[:SURFACE], mesh.layout.mean[:SURFACE])[0])
    male = said.male_logit / 2 + reading.male_logit
    return np.append(identity, [pitch, said.smile_logit, male, np.log(reading.age_years + 10)])


@torch.no_grad()
def main() -> None:
    parser = holdout_parser(__doc__)
    parser.add_argument("--photos", type=int, default=600)
    options = parser.parse_args()
    networks, rng, photos = (
        Networks(ModelLoader()),
        np.random.default_rng(0),
        meshed_photos(options),
    )
    mesh, root = EmbeddedMesh(torch.device("cpu")), networks.stand_ins.root(0.5)
    steps, answers = [], []
    for dataset, share in SHARES.items():
        for photo in draw(rng, photos[dataset], round(share * options.photos)):
            subject = photo.subject()
            try:
                site = networks.site(subject.image, subject.face)
            except Unfit:
                continue
            # In opposite pairs, whose difference is free of the photo and of every even effect.
            for white in rng.standard_normal((PAIRS_A_PHOTO, len(root))):
                steps.append(root @ white)
                answers.append(
                    [_judged(networks, mesh, site, sign * steps[-1]) for sign in (1, -1)]
                )
    plus, minus = np.swapaxes(answers, 0, 1)
    responses = np.linalg.lstsq(np.array(steps), (plus - minus) / 2, rcond=None)[0].T
    stored = {
        "identity": responses[:EMBEDDING_SIZE],
        "bearing": responses[EMBEDDING_SIZE:],
        "usual_identity": (plus + minus).mean(axis=0)[:EMBEDDING_SIZE] / 2,
    }
    tensors = {name: torch.tensor(each).float().contiguous() for name, each in stored.items()}
    save_file(tensors, WEIGHTS / "stand-in-responses.safetensors")


if __name__ == "__main__":
    main()
