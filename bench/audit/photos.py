"""One original and its output: the files are read, accounted for, and searched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageChops

from bench.audit import faces, metadata, search
from bench.audit.containers.accounting import account
from bench.audit.containers.ledger import Ledger
from bench.audit.layers import hidden_layers
from bench.audit.report import Files
from bench.data.boxes import Correction, check_fit, has_no_face
from bench.data.boxes_reading import about_this_output
from bench.data.datasets import Item
from bench.observation.observer import Row
from bench.scoring.checks.mixups import sketch
from facemodels.errors import ImageError
from facemodels.imaging.images import load_image
from facemodels.imaging.orientation import turn_that_restores
from facemodels.search.second_opinion import SecondOpinion


@dataclass(frozen=True)
class Photo:
    item: Item
    examined: faces.Examined
    source_sketch: Row
    output_sketch: Row


def output_views(source: Image.Image, path: Path, ledger: Ledger) -> list[faces.View]:
    """The output as it is shown, and its hidden layers; turned back, as anyone could."""
    views: list[faces.View] = [(None, ledger.picture or load_image(path))]
    views += [] if ledger.unreadable else hidden_layers(path, ledger.samples)
    turn = turn_that_restores(search.reduced(source), search.reduced(views[0][1]))
    return views if turn is None else [(name, view.transpose(turn)) for name, view in views]


@dataclass(frozen=True)
class PhotoChecker:
    """It needs no recogniser, and notes in `files` all that it finds without one."""

    folder: Path
    second: SecondOpinion
    corrections: Mapping[str, Sequence[Correction]]
    """By original."""
    new_layout: bool
    files: Files

    def check(self, item: Item, path: Path) -> Photo | None:
        files, ledger, side = self.files, account(path), "the original"
        name = path.relative_to(self.folder).as_posix()
        try:
            source = load_image(item.path)
            check_fit(self.corrections[item.file], source.size, last_s=0)
            side = "the output"
            views = output_views(source, path, ledger)
            own = about_this_output(self.corrections[item.file], views[0][1], source.size)
            examined = faces.examine(source, views, self.second, own, self.new_layout)
        except ImageError as error:
            files.unchecked[item.file], ledger.unreadable = f"{side}: {error}", None
            metadata.record(name, ledger, files)
            return None
        output, found = views[0][1], [each.face for each in examined.faces]
        metadata.record(
            name,
            ledger,
            files,
            lambda small: faces.shows_only_the_output(small, source, output, found),
        )
        old, new = search.reduced(source), search.reduced(output)
        if old.size == new.size and not ImageChops.difference(old, new).getbbox():
            files.unchanged += [item.file] if source.tobytes() == output.tobytes() else []
        if not (self.new_layout or faces.same_shape(source, output)):
            files.unchecked[item.file] = "it has another shape; pass --new-layout if that is meant"
        self.note_faces(item, examined)
        return Photo(item, examined, sketch(old), sketch(new))

    def note_faces(self, item: Item, examined: faces.Examined) -> None:
        said = [each.answer for each in examined.faces]
        if "show" in said:
            self.files.spared[item.file] = said.count("show")
        elif set(said) <= {"no_face"} and not has_no_face(self.corrections[item.file]):
            self.files.no_face.append(item.file)
