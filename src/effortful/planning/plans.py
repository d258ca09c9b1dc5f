"""A planned study: its model, its design and the population that takes part."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import number, whole
from effortful.errors import InputError, require_one_of
from effortful.fitting.checking.population import draw_prior, draw_stated
from effortful.fitting.checking.simulation import Simulated, simulate
from effortful.fitting.regression.grouping import column_of
from effortful.fitting.regression.limits import DEADLINE, LONGEST, stated_deadline
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import ANSWER
from effortful.fitting.regression.preparation import columns_used, settled
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.regression.selection import MAX_TRIALS, select, typed
from effortful.fitting.regression.specification import Specification
from effortful.fitting.result import Fit, load
from effortful.fitting.results.new_trials import Rows, read_rows
from effortful.planning.designs import Crossed, Items, Levels, Template
from effortful.planning.settings import planned_model, uses_match
from effortful.planning.truth import Values, resolve
from effortful.trials.record import Record

_TRIES = 100


@dataclass(frozen=True)
class Plan:
    """Made by ``plan``."""

    specification: Specification
    design: Crossed | Template
    items: Items | None
    stated: Values
    pilot: Values
    #: True values of parameters that the model fixes at something else.
    unmodelled: dict[str, float]

    def size(self, people: Any, trials: Any) -> tuple[Any, Any]:
        """The size as given, or else that of the pilot or design file."""
        own = self.design.size if isinstance(self.design, Template) else (None, None)
        size = own[0] if people is None else people, own[1] if trials is None else trials
        if size[0] is None or size[1] is None:
            raise InputError("Say how many people and trials there are (--people, --trials).")
        return size

    def model(self, people: int, trials: int) -> Model:
        """The model at one size, with placeholders for the responses."""
        count = whole("people", people, 1, MAX_TRIALS) * whole("trials", trials, 1, MAX_TRIALS)
        whole("people × trials", count, 2, MAX_TRIALS)
        asked, rows = (
            self.specification,
            self.design.rows(people, trials).assign(rt=1.0, response=1.0),
        )
        formulas = asked.parsed
        rows = self.items.assigned(rows) if self.items else rows
        if ANSWER not in rows and asked.options and uses_match(asked):
            rows[ANSWER] = np.random.default_rng(0).permutation(count) % len(asked.options)
        predictors, factors = columns_used(formulas, asked)
        data = select(rows, predictors, factors, Record()).join(rows.filter([DEADLINE, LONGEST]))
        if asked.deadline not in (None, DEADLINE):
            asked = replace(asked, deadline=stated_deadline(asked.deadline, data, rows))
        return settled(asked, formulas, typed(data, predictors, factors), True, Record())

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

        limits = {name: parameter.range for name, parameter in model.parameters.items()}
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
        model = self.model(people, trials)
        drawn, (_, (rt,), (response,)) = self.population(model, truth, rng)
        if np.isnan(response).all():
            raise InputError("Every simulated trial timed out.")
        return model.with_outcomes(rt, response), drawn


def plan(
    pilot: Fit | str | os.PathLike[str] | None = None,
    *,
    within: Levels | None = None,
    between: Levels | None = None,
    between_items: Levels | None = None,
    items: int | None = None,
    options: int | None = None,
    design: Rows | None = None,
    truth: Mapping[str, Any] | None = None,
    **model: Any,
) -> Plan:
    """Describe a study, for ``recover``, ``calibrate`` and ``power``.

    Args:
        pilot: A fit, or its path. Its model, design and posterior means serve wherever no others
            are given.
        within: The levels of each predictor that changes from trial to trial. The first is the
            reference. ``trial`` (from 1) and ``progress`` (from 0 to 1) are always there.
        between: The same for predictors that differ between people.
        between_items: The same for predictors that differ between items.
        items: How many items the formulas' ``(... | item)`` has. Everyone meets them in turn.
        options: How many there are to choose from, in a model that has them. The default is 2.
        design: Instead of levels, a table or CSV file with a row for each trial.
        truth: True values by parameter and term, named and scaled as in ``Fit.summary``, such as
            ``{"drift": {"condition[hard]": -0.3, "sd(Intercept)": (0.2, 0.4)}}``. A pair is a
            range, drawn from anew for each replicate. For a parameter that the model fixes, one
            number makes the data differ from the model: ``{"drift_sd": 1.0}``.
        model: The formulas, ``model``, ``links``, ``priors``, ``correlations``, ``deadline``,
            ``rt_range`` and ``lapse_window`` of ``effortful.fit``. The lapse window defaults to the
            deadline, or else 5 s, so that it never depends on the simulated data.
    """
    pilot = pilot if pilot is None or isinstance(pilot, Fit) else load(pilot)
    has_levels = bool(within or between or between_items)
    if design is not None and has_levels:
        raise InputError("Give a design file, or the predictors' levels, but not both.")
    copied = pilot if design is None and not has_levels else None
    specification = planned_model(pilot, model, options, copied is not None)
    predictors, factors = columns_used(specification.parsed, specification)
    layout: Crossed | Template = Crossed.of(
        {**(between_items or {}), **(within or {})}, between or {}
    )
    if design is not None:
        used = [*predictors, *(name for factor in factors for name in factor)]
        used += [specification.deadline] if isinstance(specification.deadline, str) else []
        layout = Template.of(read_rows(design, used), used)
    elif copied:
        others = copied.model.data.columns.intersection(
            [ANSWER, DEADLINE, LONGEST, *(column_of(":".join(factor)) for factor in factors)]
        )
        layout = Template.of(copied.model.data, [*predictors, *others])
    item_plan = Items.of(items, factors, layout, list(between_items or {}))

    stated, unmodelled = {}, {}
    for name, given in (truth or {}).items():
        require_one_of("A true value's parameter", name, specification.parameters)
        if isinstance(given, Mapping) == (name in specification.fixed):
            form = f"{name}=VALUE" if name in specification.fixed else f"{name}:Intercept=VALUE"
            raise InputError(
                "True values go by term for an estimated parameter, and alone for a fixed one. "
                f"Write this one as {form}."
            )
        if isinstance(given, Mapping):
            stated[name] = dict(given)
        else:
            unmodelled[name] = number(
                f"The true {name}", given, *specification.parameters[name].range[:2]
            )
    estimates = _estimates(pilot, specification) if pilot else {}
    return Plan(specification, layout, item_plan, stated, estimates, unmodelled)


def require_steady_scales(specification: Specification) -> None:
    """A coefficient must mean the same in studies of different sizes."""
    for name, formula in specification.estimated.items():
        if re.search(r"\bpoly\s*\(", formula) and "raw" not in formula:
            raise InputError(
                f"{name}: the columns of poly() shrink as a study grows, so its coefficients do "
                "not carry over to another size. Write the powers out, as x + I(x**2)."
            )


def _estimates(pilot: Fit, specification: Specification) -> Values:
    """The pilot's posterior means, for the parameters whose formula and link are unchanged."""
    if pilot.verdict.status == "not converged":
        raise InputError("The pilot's fit did not converge, so its estimates cannot be used.")
    require_steady_scales(specification)
    fitted = pilot.model.specification
    return {
        name: dict(zip(rows["term"], rows["mean"], strict=True))
        for name, rows in pilot.summary().groupby("parameter")
        if fitted.model.name == specification.model.name
        and str(fitted.formulas[name]).replace(" ", "")
        == str(specification.formulas[name]).replace(" ", "")
        and fitted.links[name] == specification.links[name]
    }
