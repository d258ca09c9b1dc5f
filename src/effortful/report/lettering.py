"""A figure's words: renaming them, fitting them to their panels, and saying what is left out."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from effortful._wording import renamed, shortened
from effortful.errors import InputError, listing

#: New words for old, such as ``{"drift": "Drift rate", "phase 0": "Early"}``.
Labels: TypeAlias = Mapping[str, str] | None

_PER_INCH = 17  # characters, at the usual size
_MOST_LINES = 3


def relabel(figure: Figure, labels: Labels) -> Figure:
    """Rename words and phrases in any figure's titles, axes, legends and named ticks.

    Args:
        labels: New words for old. Only whole words match, and longer phrases come first.
    """
    if not isinstance(labels, Mapping | None):
        raise InputError(f"Give labels as {{'drift': 'Drift rate'}}; got {labels!r}.")
    if labels:
        texts = [*figure.texts, *(text for own in _legends(figure) for text in own.findobj(Text))]
        for ax in figure.axes:
            texts += [*ax.texts, ax.xaxis.label, ax.yaxis.label]
            _set_title(ax, renamed(ax.get_title("left"), labels))
            for axis in (ax.xaxis, ax.yaxis):
                if names := _tick_names(axis):
                    axis.set_ticklabels([renamed(name, labels) for name in names])
        for text in texts:
            text.set_text(renamed(text.get_text(), labels))
    return figure


def lettered(figure: Figure, labels: Labels = None) -> Figure:
    """Rename a finished figure's words, and then wrap or shorten them to fit. Labels that differ
    stay different, so a figure should be drawn with each in full."""
    axes = [ax for ax in relabel(figure, labels).axes if ax.get_subplotspec()]
    if not axes:
        return figure
    rows, columns = axes[0].get_subplotspec().get_topmost_subplotspec().get_geometry()[:2]  # type: ignore[union-attr]
    across, down = figure.get_size_inches() / (columns, rows) * _PER_INCH
    titles = shortened((ax.get_title("left") for ax in axes), _MOST_LINES * int(across / 2))
    for ax, title in zip(axes, titles, strict=True):
        names = shortened(_tick_names(ax.yaxis), max(int(0.5 * across), 12))
        if names:
            ax.set_yticklabels(names)
        room = across - max([5, *map(len, names)])
        _set_title(ax, _wrapped(title, room))
        ax.set(xlabel=_wrapped(ax.get_xlabel(), room), ylabel=_wrapped(ax.get_ylabel(), down - 6))
    for legend in figure.legends:
        _fit_legend(figure, legend)
    for note in figure.texts:
        note.set_text(_wrapped(note.get_text(), figure.get_figwidth() * _PER_INCH))
    return figure


def say_left_out(figure: Figure, what: str, left: Sequence[object], remedy: str) -> None:
    """Write under a figure which conditions, people or other things it does not show, if any."""
    if len(left):
        text = f"Not drawn, {len(left):,} of the {what}: {listing(left, 4)}. {remedy}".strip()
        figure.supxlabel(f"{figure.get_supxlabel()} {text}".strip(), x=0.01, ha="left")


def _fit_legend(figure: Figure, legend: Legend) -> None:
    """Replace a legend above the panels by one with as many columns as fit, and make room."""
    room = int(figure.get_figwidth() * _PER_INCH)
    names = shortened((text.get_text() for text in legend.get_texts()), room - 8)
    legend.remove()
    if names:
        columns = room // (max(map(len, names)) + 7)
        handles = list(filter(None, legend.legend_handles))
        title = legend.get_title().get_text() or None
        figure.legend(handles, names, loc="outside upper left", ncols=columns, title=title)
        lines = -(-len(names) // columns) + bool(title)
        figure.set_figheight(figure.get_figheight() + 0.14 * lines)


def _legends(figure: Figure) -> list[Legend]:
    return [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]


def _tick_names(axis: Axis) -> list[str]:
    """The labels of ticks that were set by hand. Others are numbers, which change with the view."""
    if not isinstance(axis.get_major_locator(), FixedLocator):
        return []
    names = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    return names if any(names) else []


def _set_title(ax: Axes, title: str) -> None:
    if title != ax.get_title("left"):
        ax.set_title(title, loc="left")


def _wrapped(text: str, width: float) -> str:
    return "\n".join(textwrap.fill(line, max(int(width), 12)) for line in text.splitlines())
