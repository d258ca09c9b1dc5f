"""Answering questions about a fit: each one's estimate, and the evidence for an effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import LIMIT, whole, within
from effortful._jit import Floats
from effortful._progress import stage
from effortful.errors import InputError
from effortful.fitting.checking.evidence import WIDTHS, evidence
from effortful.fitting.checking.expressions import read_expression
from effortful.fitting.checking.population import prior_sample
from effortful.fitting.regression.model import Model
from effortful.fitting.results.tables import describe

#: A half-width about zero, or the two ends.
Region = float | Sequence[float]

_MOST_HYPOTHESES = 200


@dataclass
class Hypotheses:
    model: Model
    posterior: xr.Dataset
    given: str | Sequence[str]

    def __post_init__(self) -> None:
        texts = [self.given] if isinstance(self.given, str) else list(self.given)
        whole("The number of hypotheses", len(texts), 1, _MOST_HYPOTHESES)
        self._read = {text: read_expression(text, self.model, self.posterior) for text in texts}
        #: Each one's left side minus its right, as [chain, draw].
        self.values = {text: own.values(self.posterior) for text, own in self._read.items()}
        for text, values in self.values.items():
            if not np.isfinite(values).all():
                raise InputError(f"'{text}' is infinite or undefined under some draws.")
            if not values.std() > 1e-12 * np.abs(values).max():
                raise InputError(
                    f"'{text}' is {values.mean():g} whatever the data, so it tests nothing."
                )

    def table(self, rope: Region | None, progress: bool | None) -> pd.DataFrame:
        """See ``Fit.hypothesis``."""
        values = np.array(list(self.values.values()))
        table = pd.DataFrame({"hypothesis": list(self.values)}).join(
            describe(values, diagnose=False)
        )
        table["p_positive"] = (values > 0).mean(axis=(1, 2))
        if rope is not None:
            low, high = ends_of(rope)
            table["in_rope"] = ((low <= values) & (values <= high)).mean(axis=(1, 2))
        found = []
        with stage("Finding Bayes factors", progress) as advance:
            for expression in self._read.values():
                found.append(evidence(expression, self.model, self.posterior, self._prior))
                advance(len(found) / len(self._read))
        table[list(WIDTHS)] = [own.bayes_factors for own in found]
        return table.assign(note=[own.note for own in found])

    def draws(self) -> pd.DataFrame:
        chain, draw = np.indices((self.posterior.sizes["chain"], self.posterior.sizes["draw"]))
        columns: dict[str, Any] = {"chain": chain + 1, "draw": draw + 1} | self.values
        return pd.DataFrame({name: own.ravel() for name, own in columns.items()})

    def prior_values(self) -> dict[str, Floats]:
        return {text: own.values(self._prior).ravel() for text, own in self._read.items()}

    @cached_property
    def _prior(self) -> xr.Dataset:
        return prior_sample(self.model)


def ends_of(rope: Any) -> tuple[float, float]:
    ends = within("The region of practical equivalence", rope, -LIMIT).ravel()
    ends = np.array([-ends[0], ends[0]]) if len(ends) == 1 else ends
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise InputError(
            "The region of practical equivalence is a positive half-width, or a low and a high "
            f"end; got {rope!r}."
        )
    return float(ends[0]), float(ends[1])
