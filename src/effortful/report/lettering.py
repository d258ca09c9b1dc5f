"""A figure's words: renaming them, fitting them to their panels, and saying what is left out."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator, FuncFormatter

from effortful._wording import renamed, shortened
from effortful.errors import InputError

#: New words for old, such as ``{"drift": "Drift rate", "phase 0": "Early"}``.
Labels: TypeAlias = Mapping[str, str] | None

_PER_INCH = 17  # characters, at the usual size
_LINE = 0.115  # inches
_MOST_LINES, _MOST_NAMED = 4, 3
_NAMING = (FixedFormatter, FuncFormatter)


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
    titles = shortened(
        (ax.get_title("left") for ax in axes), _MOST_LINES * max(int(across) - 10, 8)
    )
    if rows > 1:
        _label_outer(axes)
    for ax, title in zip(axes, titles, strict=True):
        names = shortened(_tick_names(ax.yaxis), max(int(0.55 * across), 12))
        if names:
            ax.set_yticklabels(names)
        if legend := ax.get_legend():
            _shorten(legend.get_texts(), int(across) - 16)
        room = across - max([7, *map(len, names)])
        _set_title(ax, _wrapped(title, room))
        ax.set(xlabel=_wrapped(ax.get_xlabel(), room), ylabel=_wrapped(ax.get_ylabel(), down - 6))
    _make_room(figure, rows * max(ax.get_title("left").count("\n") for ax in axes))
    for legend in figure.legends:
        _fit_legend(figure, legend)
    for note in figure.texts:
        note.set_text(_wrapped(note.get_text(), figure.get_figwidth() * _PER_INCH))
        _make_room(figure, note.get_text().count("\n") + 1)
    return figure


def say_left_out(figure: Figure, what: str, left: Sequence[object], remedy: str) -> None:
    """Write under a figure which conditions, people or other things it does not show, if any."""
    if len(left):
        names = "; ".join(map(str, left[:_MOST_NAMED]))
        more = f"; and {len(left) - _MOST_NAMED:,} more" * (len(left) > _MOST_NAMED)
        text = f"Not drawn, {len(left):,} of the {what}: {names}{more}. {remedy}".strip()
        figure.supxlabel(f"{figure.get_supxlabel()} {text}".strip(), x=0.01, ha="left")


def _fit_legend(figure: Figure, legend: Legend) -> None:
    """Replace a legend above the panels by one with as many columns as fit, and make room."""
    room = int(figure.get_figwidth() * _PER_INCH)
    names = shortened((text.get_text() for text in legend.get_texts()), room - 8)
    legend.remove()
    if names:
        rows = -(-len(names) // (room // (max(map(len, names)) + 7)))
        columns = -(-len(names) // rows)
        handles = list(filter(None, legend.legend_handles))
        title = legend.get_title().get_text() or None
        figure.legend(handles, names, loc="outside upper left", ncols=columns, title=title)
        _make_room(figure, 1.3 * (rows + bool(title)))


def _make_room(figure: Figure, lines: float) -> None:
    figure.set_figheight(figure.get_figheight() + _LINE * lines)


def _label_outer(axes: list[Axes]) -> None:
    """Where every panel has the same axis label, keep it only along the bottom or the left."""
    columns = axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    if len({ax.get_xlabel() for ax in axes}) == 1:
        for ax in axes[:-columns]:
            ax.set_xlabel("")
    if len({ax.get_ylabel() for ax in axes}) == 1:
        for ax in (ax for i, ax in enumerate(axes) if i % columns):
            ax.set_ylabel("")


def _shorten(texts: list[Text], width: int) -> None:
    for text, short in zip(texts, shortened(map(Text.get_text, texts), width), strict=True):
        text.set_text(short)


def _legends(figure: Figure) -> list[Legend]:
    return [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]


def _tick_names(axis: Axis) -> list[str]:
    """The labels of ticks that were set by hand. Others are numbers, which change with the view."""
    formatter = axis.get_major_formatter()
    if not (isinstance(axis.get_major_locator(), FixedLocator) and isinstance(formatter, _NAMING)):
        return []
    names = formatter.format_ticks(list(axis.get_majorticklocs()))
    return names if any(names) else []


def _set_title(ax: Axes, title: str) -> None:
    if title != ax.get_title("left"):
        ax.set_title(title, loc="left")


def _wrapped(text: str, width: float) -> str:
    """A word that is too long for a line breaks where a column's or a term's name has joints."""
    most, lines = max(int(width), 12), [""]
    joints = re.compile(rf"[^_:/\[]{{1,{most}}}[_:/]?|\[[^_:/\[]{{0,{most}}}[_:/]?|.", re.DOTALL)
    for word in re.findall(r"\S+ *|\n", text):
        for piece in [word] if len(word.rstrip()) <= most else joints.findall(word):
            if piece == "\n" or (lines[-1] and len(lines[-1] + piece.rstrip()) > most):
                lines.append("")
            lines[-1] += piece.strip("\n")
    return "\n".join(line.rstrip() for line in lines)
