"""The parameters of `graft`."""

from collections.abc import Mapping

from pydantic import Field, SecretStr, field_validator

from facemodels.requirements import Needs
from methods.base import Parameters

MESH, STAND_INS, GUIDANCE = "embedded-mesh", "embedded-stand-ins", "embedded-reagent"
DONOR_DETECTOR = "mtcnn"


class GraftParameters(Parameters):
    strength: float = Field(
        default=1.0,
        gt=0,
        le=1.5,
        description="Below 1, the source shows through; above, the stand-in is more striking",
    )
    key: SecretStr | None = Field(
        default=None,
        description="A secret that gives each labelled person one new face. It is not stored",
    )
    donors: str | None = Field(
        default=None,
        min_length=1,
        description="A folder of synthetic portraits, to use as the stand-ins",
    )

    @field_validator("key")
    @classmethod
    def _is_given(cls, key: SecretStr | None) -> SecretStr | None:
        """An unset shell variable gives an empty key, and a recorded command one of asterisks."""
        if key is not None and not key.get_secret_value().strip("*"):
            raise ValueError("give the key itself; results show only asterisks in its place")
        return key

    def needs(self, roles: Mapping[str, str]) -> Needs:
        return Needs((MESH, STAND_INS, GUIDANCE))
