"""`bench models`: the weights that a suite needs, and the state of each on this machine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel

from bench.errors import UsageError
from bench.observation.observer import scoring_models
from bench.suites.extra_attackers import loadable, parse_attackers
from bench.suites.suite import Suite
from facemodels.errors import ModelError
from facemodels.loader import ModelLoader
from facemodels.registry import MODELS, entry_of
from facemodels.requirements import Needs
from facemodels.store.manifest import FOLDER_LICENCES
from facemodels.util.suggestions import unknown_name


class Holding(BaseModel):
    name: str
    state: str
    """A result's `trust`, or missing."""
    megabytes: int | None
    """The size on disk, or for a missing file its approximate published size."""
    source: str
    licence: str
    sha256: str | None
    path: str | None

    def as_text(self) -> str:
        size = "size unknown" if self.megabytes is None else f"{self.megabytes} MB"
        facts = self.model_dump(include={"source", "licence", "sha256", "path"}, exclude_none=True)
        lines = [f"    {key:9}{value}" for key, value in facts.items()]
        return "\n".join([f"{self.name}: {self.state}, {size}", *lines])


def needs_of(suite: Suite, attackers: Sequence[str], only: Sequence[str]) -> Needs:
    roles = suite.roles
    if only:
        known = [*MODELS, *roles.filling("prior", "generator")]
        for name in set(only) - set(known):
            raise UsageError(unknown_name("model", name, known))
        models = [name for name in only if name in MODELS]
    else:
        models = [
            *scoring_models(suite),
            *roles.filling("finder", "identity_loss", "attribute_loss"),
        ]
    prior, generator = (
        n if n in only or not only else None for n in (roles.get("prior"), roles.get("generator"))
    )
    extras = loadable(parse_attackers(attackers, suite))
    return Needs(prior=prior, generator=generator).and_models(*models, *extras)


def holdings(needs: Needs, loader: ModelLoader) -> Iterator[Holding]:
    for choice in dict.fromkeys(each for name in needs.models for each in entry_of(name).files):
        try:
            found = loader.store.find(choice)
        except ModelError:  # `ModelLoader.require` says why
            found = None
        for file in (each for each in choice if found is None or each.name == found.name):
            yield Holding(
                name=file.name,
                state=found.trust if found else "missing",
                megabytes=round(found.path.stat().st_size / 1e6) if found else file.megabytes,
                source=file.source,
                licence=file.licence,
                sha256=found.sha256 if found else None,
                path=str(found.path) if found else None,
            )
    for name, get in needs.folders().items():
        try:
            folder = get(replace(loader.hub, offline=True))
        except ModelError:
            folder = None
        files = [path for path in folder.rglob("*") if path.is_file()] if folder else []
        yield Holding(
            name=name,
            state="unverified" if folder else "missing",
            megabytes=round(sum(path.stat().st_size for path in files) / 1e6) if folder else None,
            source="your folder" if str(folder) == name else f"https://huggingface.co/{name}",
            licence=FOLDER_LICENCES.get(name, "See its source"),
            sha256=None,
            path=str(folder) if folder else None,
        )
