"""How a fit's figures share out conditions among panels and colours."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from effortful.errors import InputError, require_one_of
from effortful.fitting.results.tables import condition_labels
from effortful.report.lettering import say_left_out
from effortful.report.page import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    SKY,
    YELLOW,
    ordered_colours,
)

#: As many as fill a journal's page.
MOST_PANELS = 24
COLOURS = (BLUE, ORANGE, GREEN, PINK, YELLOW, SKY, BLACK, GREY)

_Arguments = ParamSpec("_Arguments")


class NothingToDraw(InputError):
    """A figure does not apply to this kind of fit."""


def if_any(
    draw: Callable[_Arguments, Figure], *given: _Arguments.args, **named: _Arguments.kwargs
) -> Figure | None:
    try:
        return draw(*given, **named)
    except NothingToDraw:
        return None


def chosen(what: str, wanted: Sequence[str] | None, every: Sequence[str]) -> list[str]:
    """Those that were asked for, or else all."""
    for name in (names := [wanted] if isinstance(wanted, str) else list(wanted or every)):
        require_one_of(f"A {what} to draw", name, every)
    return list(dict.fromkeys(names))


def across(count: int) -> int:
    """The panels in a row."""
    return 2 if count == 4 else 3 if count <= 9 else 4


class Series(NamedTuple):
    condition: str
    #: What its colour stands for.
    label: str
    colour: Any


class Facets:
    """Colours for the predictor with the most values that they can tell apart, and a panel for
    each combination of the others.

    Args:
        levels: A row for each condition, by its name, with its value of each predictor.
    """

    def __init__(
        self, levels: pd.DataFrame, most: int = MOST_PANELS, *, coloured: bool = True
    ) -> None:
        few = [name for name in levels if coloured and levels[name].nunique() <= len(COLOURS)]
        by = [max(few, key=lambda name: levels[name].nunique())] if few else []
        labels, titles = map(condition_labels, (levels[by], levels.drop(columns=by)))
        order = labels[levels.sort_values(by).index].unique()
        ordered = len(order) > 2 and pd.api.types.is_numeric_dtype(levels[by[0]])
        self._colours = dict(
            zip(order, ordered_colours(len(order)) if ordered else COLOURS, strict=False)
        )
        every: dict[str, list[Series]] = {}
        for name, label, title in zip(levels.index, labels, titles, strict=True):
            every.setdefault(title, []).append(Series(name, label, self._colours[label]))
        #: By its title, what each one shows.
        self.panels = dict(list(every.items())[:most])
        self._left = [one.condition for own in list(every.values())[most:] for one in own]

    @property
    def key(self) -> list[Line2D]:
        return [Line2D([], [], color=c, lw=2.5, label=n) for n, c in self._colours.items() if n]

    def explain(self, figure: Figure, remedy: str, marks: Sequence[Line2D] = ()) -> None:
        """Add the legend, and name the conditions for which there was no room."""
        if handles := [*self.key, *marks]:
            figure.legend(handles=handles, loc="outside upper left")
        say_left_out(figure, "conditions", self._left, remedy)


def mark(label: str, marker: str, **style: Any) -> Line2D:
    """An entry for a legend."""
    style = {"color": BLACK, "ls": "none", **style}
    return Line2D([], [], marker=marker, label=label, **style)
