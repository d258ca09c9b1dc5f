"""The kernel measures of one person in one condition."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from effortful._checks import number, whole
from effortful._jit import Floats
from effortful.changepoint import Strategy
from effortful.errors import InputError, require_one_of
from effortful.studies.complexity.fixed_chooser import FixedChooser
from effortful.studies.complexity.kernels import LAGS, MEASURES, Regression, measures, time_scales
from effortful.studies.complexity.series import Series

_OTHER_PREDICTORS, _OTHER_LEVELS = (5, 10, 15, 20), (0.6, 0.7, 0.8, 0.9)
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Settings:
    """How kernels are measured. The defaults are the paper's.

    Attributes:
        predictors: How many of the latest observations enter the regression, and how many lags.
        level: The share of their weight that defines the time scale.
        lags: Count from ``"each"`` change-point whatever follows it, or from the ``"last"`` only.
        bootstrap: Samples for each standard error, and for each floor.
    """

    predictors: int = 15
    level: float = 0.8
    lags: str = "each"
    bootstrap: int = 200

    def __post_init__(self) -> None:
        whole("predictors", self.predictors, 2, 50)
        number("level", self.level, 0.01, 1)
        require_one_of("lags", self.lags, LAGS)
        whole("bootstrap", self.bootstrap, 2, 10_000)


class Measured(NamedTuple):
    """Rows for the tables of the same names, and the kernels as [lag, weight]."""

    measures: Rows
    time_scales: Rows
    theory: Rows
    robustness: Rows
    kernels: Floats


@dataclass(frozen=True)
class Person:
    """Each part is computed when it is asked for. Too few trials raise an ``InputError``."""

    series: Series
    settings: Settings
    seed: int

    @cached_property
    def regression(self) -> Regression:
        return Regression.of(self.series, self.settings.predictors, self.settings.lags)

    @cached_property
    def kernels(self) -> Floats:
        """As [lag, weight]."""
        return self.regression.kernels(self.regression.responses[None])[:, 0]

    def against_floor(self) -> Rows:
        """Each measure, beside what noise makes of the fixed strategy that fits best."""
        level, samples = self.settings.level, self.settings.bootstrap
        fixed, noisy = self._fixed_doubles(samples)
        values, floor = measures(self.kernels, level), measures(noisy, level)
        noiseless = measures(np.array([fixed, fixed]), level)
        exceeded = (floor >= values[:, None] - 1e-9).sum(axis=1)
        return self._rows(
            measure=MEASURES,
            value=values,
            floor=floor.mean(axis=1),
            noiseless=noiseless,
            corrected=values - floor.mean(axis=1) + noiseless,
            p=(exceeded + 1) / (samples + 1),
        )

    def _fixed_doubles(self, samples: int) -> tuple[Floats, Floats]:
        """That strategy's kernel, and its kernels with noise, as [lag, sample, weight]."""
        regression, rng = self.regression, self.series.random(self.seed, "floor")
        if not self.series.chooses:
            return regression.fixed, regression.floor(self.kernels, samples, rng)
        chooser = FixedChooser.of(self.series, regression.steps)
        fixed = regression.one_kernel(chooser.expected() / 2)
        return fixed, regression.kernels(chooser.doubles(samples, rng) / 2)

    def measured(self, rivals: list[Strategy]) -> Measured:
        """Everything, with the measures of each of the ``rivals`` on the same trials."""
        regression, level = self.regression, self.settings.level
        rng = self.series.random(self.seed, "bootstrap")
        resampled = regression.bootstrap(self.kernels, self.settings.bootstrap, rng)
        errors = measures(resampled, level).std(axis=1, ddof=1)
        ideal = self._measures_of(self.series.ideal)
        more = self._rows(se=errors, ideal=ideal)
        by_lag = self._rows(
            lag=[pool[0] for pool in regression.lags],
            last_lag=[pool[-1] for pool in regression.lags],
            trials=[len(rows) for rows in regression.rows],
            time_scale=time_scales(self.kernels, level),
            se=time_scales(resampled, level).std(axis=1, ddof=1),
        )
        theory = [
            row | {"strategy": rival.name}
            for rival in rivals
            for row in self._rows(
                measure=MEASURES, value=self._measures_of(self.series.responses_of(rival))
            )
        ]
        own = [row | extra for row, extra in zip(self.against_floor(), more, strict=True)]
        return Measured(own, by_lag, theory, self._robustness(), self.kernels)

    def _measures_of(self, beliefs: Floats) -> Floats:
        """Those of a strategy without response noise."""
        centred = beliefs[self.regression.steps] - self.series.world.mean
        answers = np.sign(centred) / 2 if self.series.chooses else centred
        return measures(self.regression.kernels(answers[None])[:, 0], self.settings.level)

    def _robustness(self) -> Rows:
        """The measures with other levels, and with other numbers of predictors."""
        usual = self.settings
        found = {(usual.predictors, level): self.kernels for level in (*_OTHER_LEVELS, usual.level)}
        for predictors in set(_OTHER_PREDICTORS) - {usual.predictors}:
            try:
                other = Regression.of(self.series, predictors, usual.lags)
            except InputError:
                continue  # the table says how many people each row has
            found[predictors, usual.level] = other.kernels(other.responses[None])[:, 0]
        return [
            row | {"predictors": predictors, "level": level}
            for (predictors, level), own in found.items()
            for row in self._rows(measure=MEASURES, value=measures(own, level))
        ]

    def _rows(self, **columns: Any) -> Rows:
        return [
            self.series.labels | dict(zip(columns, values, strict=True))
            for values in zip(*columns.values(), strict=True)
        ]
