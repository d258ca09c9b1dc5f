"""A finished fit."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import whole
from effortful._display import Shown
from effortful._output import write_netcdf
from effortful._progress import stage
from effortful.diffusion.simulation import Seed
from effortful.errors import ConvergenceWarning, InputError, counted, require_one_of, worded
from effortful.fitting.checking import misfit
from effortful.fitting.checking.checks import Check, affordable, check
from effortful.fitting.checking.export import for_arviz
from effortful.fitting.checking.forecast import predict
from effortful.fitting.checking.hypotheses import Hypotheses, Region
from effortful.fitting.checking.loo import UNITS, loo_table, participant_loo_table
from effortful.fitting.checking.replay import signal_table
from effortful.fitting.regression.model import Model
from effortful.fitting.results.contrasts import Condition, every_contrast, one_contrast
from effortful.fitting.results.migration import migrate
from effortful.fitting.results.new_trials import Rows
from effortful.fitting.results.own_models import can_run
from effortful.fitting.results.people import reliability_table, wide_table
from effortful.fitting.results.storage import FORMAT, FORMAT_KEY, restore_model, stored
from effortful.fitting.results.tables import coefficient_table, level_table, natural_table
from effortful.fitting.results.values import some_draws
from effortful.fitting.results.verdict import Verdict, judge_laplace, judge_nuts
from effortful.learners import LearningModel
from effortful.models import ResponseModel
from effortful.trials.record import Record

MISFIT = "The model may not describe the data."
_TRIALS_FOR_MISFIT = 200_000


class Fit(Shown):
    """The posterior of a model, with its trials and settings.

    Made by ``effortful.fit`` or ``effortful.load``. Intervals are central 95% intervals.

    Attributes:
        tree: Everything, as an ``xarray.DataTree`` that ArviZ reads.
    """

    def __init__(self, tree: xr.DataTree, model: Model | None = None) -> None:
        self.tree, self.model = tree, model or restore_model(tree)

    def summary(self) -> pd.DataFrame:
        """Fixed effects, spreads and correlations, each on the scale that ``scale`` names."""
        return self._coefficients.copy()

    def conditions(self) -> pd.DataFrame:
        """Each parameter in natural units in each condition, for the median participant."""
        return self._conditions.copy()

    def participants(self) -> pd.DataFrame:
        """Each participant's parameters in natural units in each of their conditions."""
        return self._participants.copy()

    def levels(self) -> pd.DataFrame:
        """How far each item, or level of another grouping factor, lies from the fixed effects."""
        return level_table(self.model, self.posterior)

    def priors(self) -> pd.DataFrame:
        """The prior on each term, and whether it is the default."""
        return pd.DataFrame(stored(self.tree, "priors"))

    def contrasts(
        self, condition: Condition | None = None, baseline: Condition | None = None
    ) -> pd.DataFrame:
        """Differences between conditions in natural units, for the median participant.

        By default, those between the rows of ``conditions`` that differ in one predictor.
        Otherwise ``condition`` less ``baseline``, such as ``{"phase": 1}`` and ``{"phase": 0}``,
        averaged over the other predictors. ``p_positive`` is the chance that it is above zero.
        """
        if condition is None and baseline is None:
            return every_contrast(self.model, self.posterior)
        return one_contrast(self.model, self.posterior, condition or {}, baseline or {})

    def hypothesis(
        self,
        hypotheses: str | Sequence[str],
        *,
        rope: Region | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Estimate and test expressions of terms or conditions.

        Args:
            hypotheses: One or several, such as ``"drift:condition[hard] = 0"`` for a term of the
                summary, or ``"drift(condition=hard) < drift(condition=easy)"`` in natural units.
            rope: A region of practical equivalence: its half-width, or its two ends.

        Returns:
            A row for each, about its left side minus its right: ``mean``, ``sd``, ``lower``,
            ``upper``, ``p_positive``, and the share ``in_rope``. ``bayes_factor`` is for an effect,
            of the stated sign if there is one, against none. ``bayes_factor_narrow`` and
            ``bayes_factor_wide`` are the same under a prior of half and twice the width.

        Warns:
            ConvergenceWarning: If the fit did not converge.
        """
        table = Hypotheses(self.model, self.posterior, hypotheses).table(rope, progress)
        if self.verdict.status == "not converged":
            warnings.warn(str(self.verdict), ConvergenceWarning, stacklevel=2)
        return table

    def draws(self, expressions: str | Sequence[str]) -> pd.DataFrame:
        """The posterior draws of anything that ``hypothesis`` takes, by ``chain`` and ``draw``."""
        return Hypotheses(self.model, self.posterior, expressions).draws()

    def people(self) -> pd.DataFrame:
        """One row for each participant, with their posterior means as columns.

        A column such as ``drift (condition hard)`` is in natural units, and one such as
        ``drift:trial`` is their own coefficient, on the link's scale. To correlate any of them
        with a score, use ``effortful.correlate``: these means are drawn toward the group's.
        """
        return wide_table(self.model, self.posterior, self._participants)

    def reliability(self) -> pd.DataFrame:
        """For each participant effect, the squared correlation of the estimates with the truth."""
        return reliability_table(self.model, self.posterior)

    def to_arviz(self, *, draws: int | None = None, progress: bool | None = None) -> xr.DataTree:
        """The fit with its priors' draws, predictions and each trial's log likelihood, for ArviZ.

        Args:
            draws: How many to keep. By default all, or past 5,000 trials as few as 400.
        """
        return for_arviz(self.model, self.tree, draws, self.run["seed"], progress)

    def predict(
        self, trials: Rows | None = None, *, draws: int = 100, seed: Seed = None
    ) -> pd.DataFrame:
        """Simulate trials under posterior draws. Returns a row for each ``draw`` and ``row``.

        ``trials`` is a table or CSV file of predictors, or by default the fitted trials. A fitted
        participant keeps their own effects, and a new name is a new person from the population.
        With no participant column, the rows are the median participant's. The same goes for items
        and other grouping factors. A timeout has no ``rt`` or ``response``.
        """
        answer = self.record.columns.get("answer", "answer")
        return predict(self.model, self.posterior, trials, draws, seed, answer)

    def check(
        self,
        by: str | Sequence[str] | None = None,
        *,
        prior: bool = False,
        replicates: int | None = None,
        seed: Seed = None,
    ) -> Check:
        """Set the data beside data simulated from the posterior, or from the ``prior``.

        Args:
            by: The predictors, or other columns with few values, that define the conditions. By
                default, as many predictors as fit on a page.
            replicates: Data sets to simulate: 200, or fewer past 60,000 trials.
            seed: By default, the fit's own.
        """
        seed = self.run["seed"] if seed is None else seed
        draws = None if prior else self.posterior
        return check(self.model, draws, by, replicates, seed, self.record.bounds)

    def signals(self, *, draws: int = 400, progress: bool | None = None) -> pd.DataFrame:
        """Each of the learner's signals on each trial, as regressors for fMRI or pupil data.

        A row has the ``participant``, ``block``, ``trial`` and whether it was ``scored``. For a
        signal such as ``belief``, it has the posterior mean, ``belief_lower`` and ``belief_upper``.
        """
        if not self.model.learner:
            raise InputError("Signals come from a learner, and this fit has none. Pass --learner.")
        rng = np.random.default_rng(self.run["seed"])
        chosen = some_draws(self.posterior, whole("draws", draws, 1, 100_000), rng)
        with stage("Running the learner", progress) as advance:
            return signal_table(self.model, chosen, advance)

    def loo(self, by: str = "trial", *, progress: bool | None = None) -> pd.DataFrame:
        """The log predictive density (``elpd``) of each trial when it is left out, by PSIS.

        With ``by="participant"``, it is that of each person's trials together, had they been a new
        person. ``p_loo`` sums to the effective number of parameters. A row is ``reliable`` unless
        its ``pareto_k`` is too high.
        """
        require_one_of("What is left out", by, UNITS)
        if by == "participant":
            return participant_loo_table(self.model, self.posterior, self.run["seed"], progress)
        return loo_table(self.model, self.posterior, progress)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the estimates can be relied on, for the group and for each participant."""
        if self.run["method"] == "laplace":
            return judge_laplace(self.run["found_mode"])
        diverging = self.tree["sample_stats"].to_dataset()["diverging"]
        return judge_nuts(self._coefficients, self._participants, diverging)

    @cached_property
    def misfits(self) -> list[str]:
        """Signs that the model does not describe the data, in sentences. There may be none.

        They are a high lapse or omission rate, a prior far from the data, and a posterior
        predictive check that misses widely.
        """
        signs = [
            *misfit.high_rates(self._conditions),
            *misfit.distant_priors(self.model, self.posterior),
        ]
        if can_run(self.model.specification):
            replicates = affordable(_TRIALS_FOR_MISFIT, self.model)
            signs += misfit.missed_predictions(self.check(replicates=replicates))
        return list(map(worded, signs))

    @property
    def notes(self) -> list[str]:
        """What was decided about the data and the model, where you did not say."""
        return self.record.notes

    @property
    def record(self) -> Record:
        """What was read, and every row that was left out."""
        record = Record(**stored(self.tree, "data"))
        record.notes = list(map(worded, record.notes))
        return record

    @property
    def run(self) -> dict[str, Any]:
        """The method, its settings, the seed and the software versions."""
        return stored(self.tree, "run")

    @property
    def posterior(self) -> xr.Dataset:
        return self.tree["posterior"].to_dataset()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one NetCDF file, which ``effortful.load`` and ArviZ both read."""
        write_netcdf(self.tree, path)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        trials = counted(len(self.model.data), "trial")
        people = counted(len(self.model.participants), "participant")
        title = self.model.specification.title
        lines = [f"{title[0].upper()}{title[1:]} of {trials} from {people}", str(self.verdict)]
        lines += [f"{MISFIT} {sign}" for sign in self.misfits] + [f"Note: {n}" for n in self.notes]
        return "\n".join(lines), self.conditions()

    @cached_property
    def _coefficients(self) -> pd.DataFrame:
        return coefficient_table(self.model, self.posterior)

    @cached_property
    def _conditions(self) -> pd.DataFrame:
        return natural_table(self.model, self.posterior, by_participant=False)

    @cached_property
    def _participants(self) -> pd.DataFrame:
        return natural_table(self.model, self.posterior, by_participant=True)


Saved = Fit | str | os.PathLike[str]


def opened(saved: Saved) -> Fit:
    return saved if isinstance(saved, Fit) else load(saved)


def load(
    path: str | os.PathLike[str],
    model: ResponseModel | None = None,
    learner: LearningModel | None = None,
) -> Fit:
    """Open a saved fit, or the folder that ``effortful fit`` wrote.

    Args:
        model: Your own model, if the fit is of one. Without it the estimates can be read, but
            nothing can be simulated or compared.
        learner: Likewise your own learner.
    """
    file = Path(path).expanduser()
    file = file / "posterior.nc" if file.is_dir() else file
    if not file.exists():
        raise InputError(f"{file} does not exist. Check the path.")
    try:
        with xr.open_datatree(file, engine="h5netcdf") as stream:
            tree = stream.load()
    except (OSError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not a saved fit ({error}).") from None
    version = tree.attrs.get(FORMAT_KEY)
    if version is None:
        raise InputError(f"{file} is a NetCDF file, but not a fit that effortful saved.")
    if version > FORMAT:
        raise InputError(
            f"{file} is in format {version}, and this release reads up to {FORMAT}. "
            "Upgrade effortful."
        )
    try:
        migrate(tree)
        return Fit(tree, restore_model(tree, model, learner))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged ({type(error).__name__}: {error}).") from None
