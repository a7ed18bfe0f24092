"""FLUID as a method."""

from torch import Tensor

from facemodels.protocols import IdentityGuidance
from methods.base import Context, ParameterError, Progress
from methods.faces.editor import DiffusionEditor
from methods.faces.randomness import PerImageRandom
from methods.fluid.algorithm import Watcher, substitute_identity
from methods.fluid.chain import Chain
from methods.fluid.losses import GuidanceLosses
from methods.fluid.parameters import ChainParameters, LinearParameters, TangentParameters


class Fluid(DiffusionEditor):
    """The class of `parameters` chooses the edit: linear, tangent or none."""

    def __init__(self, parameters: ChainParameters, context: Context) -> None:
        super().__init__(parameters, context)
        if parameters.t_start >= (steps := len(self._prior.alphas_cumprod)):
            raise ParameterError(f"t_start must be below the prior's {steps} training steps.")
        self._parameters, self._chain = parameters, Chain(self._prior, parameters)
        roles = context.roles
        self._identity = context.loader.get(roles["identity_loss"], IdentityGuidance)
        self.models[roles["identity_loss"]] = self._identity.fingerprint
        edits = isinstance(parameters, LinearParameters | TangentParameters)
        self.seen = sorted({roles["identity_loss"], roles["attribute_loss"]}) if edits else []
        self.watcher: Watcher | None = None

    def edit_batch(self, images: Tensor, random: PerImageRandom, progress: Progress) -> Tensor:
        p = self._parameters
        if not isinstance(p, LinearParameters | TangentParameters):
            return self._chain.decode(self._chain.invert(images, random))
        losses = GuidanceLosses(images, self._identity, self._attributes, p, random)
        return substitute_identity(images, self._chain, losses, p, random, progress, self.watcher)
