"""What every report shares: the page, its tables and the look of its figures."""

import io
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from effortful._output import whole_file
from effortful._wording import PROBABILITIES, with_probabilities

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY, BLACK = "#0072B2", "#D55E00", "#8A8F98", "#1B1F24"
GREEN, PINK, YELLOW, SKY = "#009E73", "#CC79A7", "#E69F00", "#56B4E9"

#: A journal's column widths, 88 and 180 mm, in inches.
SINGLE_COLUMN, DOUBLE_COLUMN = 3.46, 7.08

_STYLE: Any = {
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # which spares a search for the top of each panel
    "axes.titlepad": 4,
    "axes.labelpad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.labelsize": 6.5,
    "legend.columnspacing": 1.2,
    "legend.fontsize": 6.5,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0.75,
    **{f"{axis}tick.labelsize": 6.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "text.hinting": "none",  # so that text is as wide on the page as in the saved file
    "text.parse_math": False,  # labels hold users' text, which may contain dollar signs
    # Text stays text, so that it can be edited.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "effortful",
}


@contextmanager
def house_style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such labels whole
        yield


class StyledFigure(Figure):
    """Keeps the house style wherever it is drawn or saved, and shows itself in a notebook."""

    def draw(self, renderer: RendererBase) -> None:
        with house_style():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with house_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def panels(
    count: int, height: float = 2.5, across: int = 4, *, even: bool = True, wide: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with ``count`` panels, in rows of at most ``across``.

    Args:
        height: Each row's, in tenths of a journal's double column.
        even: Make the rows nearly equal in length.
        wide: Fill the double column even with one panel, which otherwise fills the single column.
    """
    rows = max(math.ceil(count / across), 1)
    width = SINGLE_COLUMN if count == 1 and not wide else DOUBLE_COLUMN
    figure = StyledFigure((width, rows * height * DOUBLE_COLUMN / 10), layout="constrained")
    if not count:  # the caller lays it out
        return figure, []
    grid = figure.add_gridspec(rows, math.ceil(count / rows) if even else across)
    return figure, [figure.add_subplot(grid[i]) for i in range(count)]


def ordered_colours(count: int) -> list[Any]:
    """Dark to light, for levels that have an order."""
    return list(mpl.colormaps["viridis"](np.linspace(0.05, 0.8, count)))


def log_axis(ax: Axes, which: str) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers as labels."""
    ax.set(**{f"{which}scale": "log"})
    axis = getattr(ax, f"{which}axis")
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def cell(value: object) -> str:
    """A table cell: numbers to three significant digits, and nothing for a missing value."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        if math.isinf(value):
            return "∞"
        if abs(value) >= 100 or value.is_integer():
            return f"{value:,.0f}"
        return f"{value:#.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def write_page(template: str, path: str | os.PathLike[str], **context: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("effortful.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell, "with_probabilities": with_probabilities}
    environment.tests["unwieldy"] = lambda value: re.search(r"\S{20}", str(value))
    environment.globals["probabilities"] = list(PROBABILITIES)
    with whole_file(path) as temporary:
        temporary.write_text(environment.get_template(template).render(context), encoding="utf-8")
