"""A drawing as PDF, PNG or SVG."""

import io
import logging
import warnings
from pathlib import Path

from bench.errors import UsageError
from bench.reporting.drawing import FONT_PX, INK, MAKER, Drawing, Stroke, as_svg
from bench.util.table_formats import one_line

log = logging.getLogger("deidbench")
SUFFIXES = (".pdf", ".png", ".svg")
POINTS_PER_PX, PNG_DPI = 0.75, 300
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def encoded(drawing: Drawing, path: Path) -> bytes:
    """In the format that `path` names."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"Can't tell the format of {path}. End it in {', '.join(SUFFIXES)}.")
    return as_svg(drawing).encode() if suffix == ".svg" else _rendered(drawing, suffix[1:])


def _rendered(drawing: Drawing, kind: str) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.patches import Polygon

    width, height = drawing.size
    # Publishers refuse Type 3 fonts, and the user's own settings would upset the layout.
    with style.context(["default", {"pdf.fonttype": 42, "lines.scale_dashes": False}]):
        figure = Figure(figsize=(width * POINTS_PER_PX / 72, height * POINTS_PER_PX / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for order, shape in enumerate(drawing.shapes):
            if isinstance(shape, Stroke):
                dash = (0, [each * POINTS_PER_PX for each in shape.dash]) if shape.dash else "-"
                outline = Polygon(
                    shape.points, closed=bool(shape.fill), facecolor=shape.fill or "none",
                    edgecolor=shape.colour, linewidth=shape.width * POINTS_PER_PX, linestyle=dash,
                    alpha=shape.opacity, joinstyle="round", zorder=order,
                )  # fmt: skip
                axes.add_patch(outline)
            else:
                axes.text(
                    *shape.at, one_line(shape.words), size=FONT_PX * POINTS_PER_PX, color=INK,
                    ha=ALIGNMENTS[shape.anchor], rotation=90 * shape.upwards,
                    rotation_mode="anchor", parse_math=False, zorder=order,
                )  # fmt: skip
        about = {"Creator": MAKER, "CreationDate": None} if kind == "pdf" else {"Software": MAKER}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(file := io.BytesIO(), format=kind, dpi=PNG_DPI, metadata=about)
    if any("missing from" in str(each.message) for each in caught):
        log.warning("The %s's font lacks letters of a name. An SVG shows them.", kind.upper())
    return file.getvalue()
