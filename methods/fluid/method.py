"""FLUID as a method."""

from torch import Tensor

from facemodels.embedded.restorer import RESTORER_INPUT_SIZE
from facemodels.protocols import IdentityGuidance, Restorer, TraitGuidance
from methods.base import Context, ParameterError, Progress
from methods.faces.editor import DiffusionEditor
from methods.faces.randomness import PerImageRandom
from methods.fluid.algorithm import Watcher, substitute_identity
from methods.fluid.chain import Chain
from methods.fluid.losses import GuidanceLosses
from methods.fluid.parameters import (
    RESTORER,
    TRAITS,
    ChainParameters,
    LinearParameters,
    TangentParameters,
)


class Fluid(DiffusionEditor):
    """The class of `parameters` chooses the edit: linear, tangent or none."""

    def __init__(self, parameters: ChainParameters, context: Context) -> None:
        super().__init__(parameters, context)
        if parameters.t_start >= (steps := len(self._prior.alphas_cumprod)):
            raise ParameterError(f"t_start must be below the prior's {steps} training steps.")
        self._parameters, self._chain = parameters, Chain(self._prior, parameters)
        roles = context.roles
        self._identity = self._model(roles["identity_loss"], IdentityGuidance)
        self._traits: TraitGuidance | None = None
        self.seen = []
        if isinstance(parameters, LinearParameters | TangentParameters):
            guides = {roles["identity_loss"], roles["attribute_loss"]}
            if parameters.reads_traits:
                self._traits = self._model(TRAITS, TraitGuidance)
                guides.add(TRAITS)
            self.seen = sorted(guides)
        if parameters.sharpen and self._aligned and self._size[0] == RESTORER_INPUT_SIZE:
            self._restorer = self._model(RESTORER, Restorer)
        self.watcher: Watcher | None = None

    def edit_batch(self, images: Tensor, random: PerImageRandom, progress: Progress) -> Tensor:
        p = self._parameters
        if not isinstance(p, LinearParameters | TangentParameters):
            return self._chain.decode(self._chain.invert(images, random))
        losses = GuidanceLosses(images, self._identity, self._attributes, p, random, self._traits)
        return substitute_identity(images, self._chain, losses, p, random, progress, self.watcher)
