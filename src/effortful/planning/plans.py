"""A planned study: its model, its design and the population that takes part."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import whole
from effortful.errors import InputError
from effortful.fitting.checking.population import draw_prior, draw_stated
from effortful.fitting.checking.simulation import Simulated, simulate
from effortful.fitting.regression.history import STEP
from effortful.fitting.regression.limits import DEADLINE, LONGEST, stated_deadline
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import ANSWER
from effortful.fitting.regression.preparation import columns_used, settled
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.regression.selection import MAX_TRIALS, select, typed
from effortful.fitting.regression.specification import Specification
from effortful.learners.learning_model import BEHAVIOUR
from effortful.planning.designs import Items, Template
from effortful.planning.learner import guesses, task
from effortful.planning.sequences import SCORED, Sequences
from effortful.planning.settings import Design, uses_match
from effortful.planning.truth import Values, resolve
from effortful.trials.record import Record

_TRIES = 100


@dataclass(frozen=True)
class Plan:
    """Made by ``plan``."""

    specification: Specification
    design: Design
    items: Items | None
    stated: Values
    pilot: Values
    #: True values of parameters that the model fixes at something else.
    unmodelled: dict[str, float]

    def size(self, people: Any, trials: Any) -> tuple[Any, Any]:
        """The size as given, or else that of the pilot or design file."""
        own = self.design.size if isinstance(self.design, Template | Sequences) else (None, None)
        size = own[0] if people is None else people, own[1] if trials is None else trials
        if size[0] is None or size[1] is None:
            raise InputError("Say how many people and trials there are (--people, --trials).")
        return size

    def rows(
        self, people: int, trials: int, rng: np.random.Generator | None = None
    ) -> pd.DataFrame:
        """The trials at one size, with placeholders for the responses, and any fresh outcomes."""
        count = whole("people", people, 1, MAX_TRIALS) * whole("trials", trials, 1, MAX_TRIALS)
        whole("people × trials", count, 2, MAX_TRIALS)
        asked = self.specification
        rows = self.design.rows(people, trials, rng or np.random.default_rng(0))
        rows = self.items.assigned(rows) if self.items else rows
        if ANSWER not in rows and asked.options and uses_match(asked):
            rows[ANSWER] = np.random.default_rng(0).permutation(len(rows)) % len(asked.options)
        placeholders = pd.DataFrame(guesses(asked.model, asked.options, len(rows)))
        if SCORED in rows:
            return rows.assign(**placeholders.where(rows[SCORED], rows[list(BEHAVIOUR)]))
        return rows.assign(**placeholders, **{SCORED: True})

    def model_of(self, rows: pd.DataFrame) -> Model:
        """The model of these trials, with the responses that they have."""
        asked, formulas = self.specification, self.specification.parsed
        predictors, factors = columns_used(formulas, asked)
        shown = rows[rows[SCORED]].drop(columns=SCORED)
        data = select(shown, predictors, factors, Record()).join(rows.filter([DEADLINE, LONGEST]))
        if asked.deadline not in (None, DEADLINE):
            asked = replace(asked, deadline=stated_deadline(asked.deadline, data, rows))
        if not asked.model.responses.timed:
            data["rt"] = np.nan
        if not asked.learner:
            return settled(asked, formulas, typed(data, predictors, factors), True, Record())
        data = typed(data.assign(**{STEP: data.index}), predictors, factors)
        met = task(rows, asked.model, asked.options, asked.learner.restarts)
        return settled(asked, formulas, data, True, Record(), met)

    def model(self, people: int, trials: int) -> Model:
        """The model at one size, before any true values are chosen."""
        return self.unanswered(self.rows(people, trials))

    def unanswered(self, rows: pd.DataFrame) -> Model:
        """The model of trials whose responses are placeholders.

        Signals give default priors and typical slopes their scale. So where they depend on what
        people do, typical people replace the placeholders.
        """
        model = self.model_of(rows)
        if not (model.learner and model.learner.responds):
            return model
        typical = resolve(model, {}, {}, vary=False).set_index(["parameter", "term"])["low"]
        rng = np.random.default_rng(0)
        people = draw_stated(model, lambda *term: typical[term], rng)
        _, (rt,), (response,) = simulate(model, people, model.history, rng)
        return self.model_of(answered(rows, model.with_outcomes(rt, response)))

    def truth(self, model: Model, *, vary: bool) -> pd.DataFrame:
        """The true values, as ``truth.resolve`` gives them, once they are known to work."""
        build_priors(model)
        truth = resolve(model, self.stated, self.pilot, vary=vary)
        self.population(model, truth, np.random.default_rng(0))
        return truth

    def population(
        self, model: Model, truth: pd.DataFrame | None, rng: np.random.Generator
    ) -> tuple[xr.Dataset, Simulated]:
        """One draw from ``truth`` or else from the priors, and the trials that it gives.

        Under an identity link a draw can leave a parameter's range, where the fit's prior is zero
        too. It is then drawn again.
        """
        ranges = None if truth is None else truth.set_index(["parameter", "term"]).to_dict("index")

        def value(*term: str) -> float:
            return rng.uniform(ranges[term]["low"], ranges[term]["high"])  # type: ignore[index]

        limits = {
            name: parameter.range
            for name, parameter in model.parameters.items()
            if name in model.response_model.all_parameters
            or self.specification.links[name] == "identity"
        }
        for _ in range(_TRIES):
            drawn = draw_stated(model, value, rng) if ranges else draw_prior(model, 1, rng)
            simulated = simulate(model, drawn, model.history, rng, self.unmodelled)
            values = simulated.parameters
            outside = [
                name
                for name, (least, most, _) in limits.items()
                if not least <= values[name].min() <= values[name].max() <= most
            ]
            if not outside:
                return drawn, simulated
        raise InputError(
            f"These true values put {outside[0]} out of its range: it must be "
            f"{limits[outside[0]][2]}. They are on the link's scale "
            f"({self.specification.links[outside[0]]}), per unit of each predictor."
        )

    def simulate(
        self, people: int, trials: int, truth: pd.DataFrame | None, rng: np.random.Generator
    ) -> tuple[Model, xr.Dataset]:
        """One simulated study, ready to fit, and the true values behind it."""
        return self.answer(self.rows(people, trials, rng), truth, rng)

    def answer(
        self, rows: pd.DataFrame, truth: pd.DataFrame | None, rng: np.random.Generator
    ) -> tuple[Model, xr.Dataset]:
        """The same, on these trials."""
        model = self.unanswered(rows)
        drawn, (_, (rt,), (response,)) = self.population(model, truth, rng)
        if np.isnan(response).all():
            raise InputError("Every simulated trial timed out.")
        return model.with_outcomes(rt, response), drawn


def answered(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The trials with the responses of a model that was made from them."""
    at = model.steps if model.learner else np.flatnonzero(rows[SCORED])
    behaviour = model.data[list(BEHAVIOUR)].set_axis(at).reindex(rows.index)
    own = behaviour.where(rows[SCORED], rows[list(BEHAVIOUR)])
    return rows.assign(**own, **{SCORED: rows.index.isin(at)})
