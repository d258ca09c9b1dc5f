"""A report's figures: each as an image for the page, and as a file for a paper."""

import base64
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from effortful.report.formats import FORMAT
from effortful.report.page import DOUBLE_COLUMN, house_style

FOLDER = "figures"

_SCREEN_DPI, _PRINT_DPI = 200, 600
_MOST_MARKS = 3000  # more make a file slow to write and to open, so they become an image in it
#: With no date in it, the same figure is the same file.
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class Image(NamedTuple):
    url: str
    #: As a percentage of the page's.
    width: int
    #: The saved figure, from the page's folder. It is empty if there is none.
    file: str


class Gallery:
    """Saves figures under ``figures`` in a folder, if it is given one."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = None if FORMAT.get() == "none" else folder
        self._names: set[str] = set()

    def add(self, figure: Figure | None, name: str) -> Image | None:
        if figure is None:
            return None
        _fix_layout(figure)
        url, file = embedded(figure), ""
        if self._folder:
            file = f"{FOLDER}/{self._unused(name)}.{FORMAT.get()}"
            (self._folder / FOLDER).mkdir(exist_ok=True)
            _save(figure, self._folder / file)
        return Image(url, min(round(100 * figure.get_figwidth() / DOUBLE_COLUMN), 100), file)

    def _unused(self, title: str) -> str:
        name = stem = "_".join(re.findall(r"[a-z0-9]+", title.lower()))[:60] or "figure"
        number = 1
        while name in self._names:
            number += 1
            name = f"{stem}_{number}"
        self._names.add(name)
        return name


def embedded(figure: Figure) -> str:
    """A figure as a data URL."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_SCREEN_DPI)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


@house_style()
def _fix_layout(figure: Figure) -> None:
    """Once for both files, since it is most of the work of drawing."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def _save(figure: Figure, path: Path) -> None:
    for ax in figure.axes:
        for marks in (*ax.lines, *ax.collections):
            marks.set_rasterized(marks.get_rasterized() or _count(marks) > _MOST_MARKS)
    figure.savefig(path, dpi=_PRINT_DPI, metadata=_UNDATED.get(FORMAT.get()))


def _count(marks: Artist) -> int:
    if isinstance(marks, Collection):
        values = marks.get_array()
        return np.size(marks.get_offsets()) // 2 if values is None else values.size
    return np.size(marks.get_xdata()) if isinstance(marks, Line2D) else 0
