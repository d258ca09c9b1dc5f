"""What a predictive check measures, for each kind of response."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from effortful._jit import Floats
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import ANSWER

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Measures:
    #: The name of each response, by its code. There are none for an RT or a number alone.
    responses: tuple[str, ...]
    #: What has quantiles: "rt", "response", or nothing.
    quantity: str
    #: Whether trials can go unanswered.
    timeouts: bool
    #: What lower and upper stand for, if that is known.
    bounds: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, model: Model, response: Floats, bounds: Sequence[str] = ()
    ) -> tuple["Measures", Floats]:
        """And the responses in its codes. Where there are right answers, they are scored."""
        kind, names = model.response_model.responses, model.specification.options
        if ANSWER in model.data:
            right = response == model.data[ANSWER].to_numpy()
            names, response = ("error", "correct"), np.where(np.isnan(response), np.nan, right)
        elif kind.name == "binary":
            names = ("lower", "upper")
        quantity = "rt" if kind.timed else "" if names else "response"
        known = tuple(bounds) if kind.name == "binary" else ()
        return cls(names, quantity, bool(np.isnan(response).any()), known), response

    @property
    def shown(self) -> list[tuple[int, str]]:
        """Each response's code and name. Of two, the upper or correct one comes first."""
        each = list(enumerate(self.responses))
        return each[::-1] if len(each) == 2 else each

    @property
    def scored(self) -> bool:
        """Whether a response of 1 is a correct one."""
        return ("error", "correct") in (self.responses, self.bounds)

    @property
    def shares(self) -> list[str]:
        """Of two responses, one's share says it all."""
        own = self.shown[:1] if len(self.responses) == 2 else self.shown
        return [f"share_{name}" for _, name in own] + ["share_timeouts"] * self.timeouts

    @property
    def table(self) -> pd.DataFrame:
        by_response = [f"rt_{name}" for _, name in self.shown] if self.quantity == "rt" else []
        quantities = [self.quantity, *by_response] if self.quantity else []
        rows = [(name, np.nan) for name in self.shares] + [
            (n, q) for n in quantities for q in QUANTILES
        ]
        return pd.DataFrame(rows, columns=["measure", "quantile"])

    def word(self, response: str) -> str:
        """What a reader calls a response, such as correct or right for ``upper``."""
        word = dict(zip(self.responses, self.bounds, strict=False)).get(response, response)
        return word if word[:1].isalpha() else f"'{word}'"

    def in_words(self, measure: str, quantile: float = np.nan) -> str:
        """A row of ``table``, such as "share of correct responses" or "median RT"."""
        quantity, _, response = measure.partition("_")
        if measure == "share_timeouts":
            return "share of timeouts"
        if quantity == "share":
            return f"share of {self.word(response)} responses"
        part = "median" if quantile == 0.5 else f"{100 * quantile:.0f}th centile of"
        own = f"{self.word(response)} " if response else ""
        noun = ("RT" if quantity == "rt" else "response") + ("" if quantile == 0.5 else "s")
        return f"{part} {own}{noun}"

    def measure(self, rt: Floats, response: Floats) -> tuple[Floats, Floats]:
        """For each row of ``table``: the observed trials behind it, and its value in each data set.
        The arguments are one group's [data set, trial]."""
        answered, total = np.isfinite(response).sum(axis=1), response.shape[1]
        chosen = [response == code for code, _ in self.shown]
        shares = [own.sum(axis=1) / np.where(answered, answered, np.nan) for own in chosen]
        values = shares[: len(self.shares) - self.timeouts]
        trials = [answered[0]] * len(values) + [total] * self.timeouts
        values += [1 - answered / total] * self.timeouts
        amounts = {
            "rt": [rt, *(np.where(own, rt, np.nan) for own in chosen)],
            "response": [response],
        }
        for own in amounts.get(self.quantity, []):
            values += list(quantiles_of(own, QUANTILES))
            trials += [np.isfinite(own[0]).sum()] * len(QUANTILES)
        return np.array(trials), np.vstack(values)


def intervals(simulated: Floats) -> Floats:
    """The median and the central 95% of each row, without its blanks."""
    return quantiles_of(simulated, (0.5, 0.025, 0.975))


def quantiles_of(values: Floats, levels: Sequence[float]) -> Floats:
    """``np.nanquantile`` of each row, as [level, row], without its loop over rows."""
    ordered, rows = np.sort(values, axis=1), np.arange(len(values))
    position = np.outer(levels, np.maximum(np.isfinite(values).sum(axis=1) - 1, 0))
    below, above = (ordered[rows, f(position).astype(np.int64)] for f in (np.floor, np.ceil))
    return below + (above - below) * (position % 1)
