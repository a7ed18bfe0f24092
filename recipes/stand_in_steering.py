"""Train the network that fits a drawn person to a head, on small drafts of its outputs."""

import argparse
from collections import defaultdict
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facemodels.class_names import AGE_BANDS
from facemodels.embedded.networks import EMBEDDING_SIZE, SecondReagentNetwork
from facemodels.loader import ModelLoader
from facemodels.mesh import planes
from facemodels.mesh.layout import Layout
from facemodels.mesh.stand_ins import SHAPES
from methods.graft.draft import drawn
from methods.graft.networks import Networks
from methods.graft.people import People
from methods.graft.steering import DIRECTIONS, SteeringNetwork
from methods.graft.views import attribute_loss
from recipes.backbone import export
from recipes.loop import train
from recipes.onlookers import Onlooker, onlookers
from recipes.options import parse_training
from recipes.rehearsals import IN_PAIRS, PEOPLE, landmarks, rehearsals

FACES = 20  # for each of a step's three onlookers
ONLOOKER_SHARES = (0, 0.2, 0.4, 0.3, 0.1)
# In deviations of the likeness to strangers. The pull fades on the way, so faces stop short of it.
LEAST_LIKENESS, LEAST_LINK = -0.5, -0.5
WEIGHTS = {
    "source": 1.0,
    "link": 1.0,
    "head": 15.0,
    "move": 0.03,
    "shared_move": 0.05,
    "shape": 2.0,
    "attributes": 0.6,
    "gender": 25.0,
    "ethnicity": 3.0,
    "age": 5.0,
    "emotion": 30.0,
    "angles": 200.0,
}
FIRST_MOVE, SHARPENING = 7.0, 0.9
DECADES = torch.tensor([*AGE_BANDS.values()]) / 10
Rows = dict[str, Tensor]


@torch.no_grad()
def _verdicts(
    options: argparse.Namespace, dataset: str, critics: list[Onlooker], layout: Layout
) -> list[Rows]:
    """What each onlooker makes of the sources."""
    path = options.work / f"verdicts-{dataset}.pt"
    if not path.exists():
        faces = rehearsals(options, dataset)
        said: list[list[Rows]] = [[] for _ in critics]
        for rows in torch.arange(len(faces["own"])).split(32):
            part = {name: each[rows] for name, each in faces.items()}
            marks = landmarks(part, part["own"], layout)
            for answers, critic in zip(said, critics, strict=True):
                answers.append(critic(part["portrait"], marks))
        torch.save([{k: torch.cat([p[k] for p in each]) for k in each[0]} for each in said], path)
    stored: list[Rows] = torch.load(path, weights_only=True)
    return stored


def _excess(likeness: Tensor, to_strangers: Tensor, least: float) -> Tensor:
    """How far each likeness stands out from its row of strangers'."""
    deviations = (likeness - to_strangers.mean(1)) / to_strangers.std(1).detach()
    return (deviations - least).relu().square().mean()


def _link_loss(outputs: Tensor) -> Tensor:
    """Between the outputs of two photos of one person, which are neighbouring rows."""
    people = torch.arange(len(outputs)) // 2
    strangers = (outputs @ outputs.T)[people[:, None] != people]
    return _excess((outputs[::2] * outputs[1::2]).sum(1), strangers[None], LEAST_LINK)


def _kept_losses(said: Rows, source: Rows) -> Rows:
    losses = {
        "attributes": attribute_loss(said["attributes"], source["attributes"]),
        "angles": functional.smooth_l1_loss(said["angles"], source["angles"], beta=0.5),
    }
    parts = (each["classes"].split(SecondReagentNetwork.CLASSES, 1) for each in (said, source))
    for name, new, old in zip(("gender", "ethnicity", "age", "emotion"), *parts, strict=True):
        if name == "age":
            losses[name] = functional.mse_loss(new.softmax(1) @ DECADES, old.softmax(1) @ DECADES)
        else:
            losses[name] = (new.softmax(1) - old.softmax(1)).square().sum(1).mean()
    return losses


@torch.no_grad()
def _started(people: People, cues: Tensor) -> SteeringNetwork:
    """It begins by moving straight away from whom the face alone looks like."""
    network = SteeringNetwork()
    network.mean, network.spread = cues.mean(0), cues.std(0) + 1e-3
    network.directions = people.directions[:DIRECTIONS].clone()
    for each in (*network.linear.parameters(), *network.heads.parameters()):
        each.zero_()
    away = -network.directions @ people.responses.T
    network.linear.weight[:, : 2 * EMBEDDING_SIZE] = away.tile(2)
    length = network.linear(network.standardised(cues)).norm(dim=1).mean()
    network.linear.weight *= FIRST_MOVE / length
    return network


class Stage:
    def __init__(self) -> None:
        networks = Networks(ModelLoader())
        self._model, self.people = networks.stand_ins, People(networks.stand_ins)
        self.layout = networks.layout
        self._drawn = torch.vmap(partial(drawn, model=self._model, layout=self.layout))

    def __call__(
        self, network: SteeringNetwork, faces: Rows, draws: Tensor, drifts: bool
    ) -> tuple[Tensor, Tensor, Rows]:
        """Each face's draft and landmarks, and the codes' cost. If `drifts`, the drift learns."""
        moves, drift = network(faces["cues"], draws)
        drift = drift if drifts else drift.detach()  # or it would hide people by ageing them
        codes = self.people.natural(self._model.codes(draws + moves, faces["looks"][:, 0]), drift)
        drafts = self._drawn(faces, codes)
        # A draft is resampled twice, and so is softer than an output.
        drafts = drafts + SHARPENING * (drafts - planes.blurred(drafts, 0.8))
        one_half, other_half = (each.mean(0) for each in moves.chunk(2))
        costs = {
            "move": moves.square().sum(1).mean(),
            "shared_move": one_half @ other_half,  # which would give everyone a family likeness
            "shape": codes[:, :SHAPES].square().mean(),
        }
        return drafts, landmarks(faces, codes, self.layout), costs


def main() -> None:
    options = parse_training(__doc__, steps=400, rate=0.0008)
    torch.manual_seed(options.seed)
    stage, critics = Stage(), onlookers()
    faces = {dataset: rehearsals(options, dataset) for dataset in PEOPLE}
    verdicts = {dataset: _verdicts(options, dataset, critics, stage.layout) for dataset in PEOPLE}
    network = _started(stage.people, torch.cat([each["cues"] for each in faces.values()]))

    def judged(dataset: str, onlooker: int, rng: np.random.Generator) -> Rows:
        sources, photos = verdicts[dataset][onlooker], 2 if dataset == IN_PAIRS else 1
        people = np.arange(len(sources["identity"])).reshape(-1, photos)
        rows = rng.choice(people, FACES // photos, replace=False).ravel()
        batch = {name: each[rows] for name, each in faces[dataset].items()}
        draws = stage.people.drawn(rng, FACES)
        drafts, marks, terms = stage(network, batch, draws, drifts=onlooker == 0)
        said, source = critics[onlooker](drafts, marks), {k: v[rows] for k, v in sources.items()}
        if onlooker == 0:
            return terms | _kept_losses(said, source)
        outputs = said["identity"]
        likeness = (outputs * source["identity"]).sum(1)
        terms["source"] = _excess(likeness, outputs @ sources["identity"].T, LEAST_LIKENESS)
        if critics[onlooker].network is critics[1].network:  # whose responses were measured
            terms["head"] = (outputs - draws @ stage.people.responses.T).var(0).sum()
        return terms | ({"link": _link_loss(outputs)} if dataset == IN_PAIRS else {})

    def losses(rng: np.random.Generator) -> Rows:
        datasets = rng.choice([*PEOPLE]), rng.choice(["hq", "fairface"], p=(0.35, 0.65)), IN_PAIRS
        terms = defaultdict(list)
        numbers = 0, *rng.choice(len(critics), 2, p=ONLOOKER_SHARES)
        for dataset, onlooker in zip(datasets, numbers, strict=True):
            for name, value in judged(dataset, onlooker, rng).items():
                terms[name].append(value)
        return {name: WEIGHTS[name] * torch.stack(each).mean() for name, each in terms.items()}

    train("stand-in-steering", network, network, losses, options)
    export("stand-in-steering", network, options)


if __name__ == "__main__":
    main()
