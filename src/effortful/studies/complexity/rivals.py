"""The strategies that compete to explain people, and the terms that they share.

All have one response model with the same free parameters, and a belief about the world is free in
all of them or in none. So they differ only in how they learn.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from effortful.changepoint import BinaryEnvironment, World
from effortful.errors import InputError, choices, listing, require_one_of
from effortful.fitting.estimate import METHODS, estimate
from effortful.fitting.regression.history import meet
from effortful.fitting.regression.preparation import prepare
from effortful.fitting.regression.specification import specify
from effortful.fitting.result import Fit
from effortful.learners import LEARNERS, LearningModel
from effortful.models import named
from effortful.models.parameter import BY_PARTICIPANT
from effortful.studies.complexity.series import Series, Study
from effortful.trials.table import find_column

#: A learner's name with any settings, as in ``delta_mixture(units=3)``, or a user's own.
Learner = str | LearningModel

#: From the least demanding. A learner that is in none counts toward no verdict on adapting.
FAMILIES = {
    "no memory": ("evidence", "prior", "memoryless"),
    "fixed": ("delta_rule", "sliding_window", "kalman"),
    "adaptive": (
        *("delta_mixture", "window_mixture", "bayes", "two_state", "wilson_mixture"),
        *("reduced_bayes", "hgf", "volatile_kalman"),
    ),
}
#: Words that can stand for a formula.
WORLD, FREE = "world", "free"
#: The column that holds the previous choice as -1 or 1, and 0 if there was none.
PREVIOUS = "previous_choice"

# Choices cannot show a believed reliability apart from their slope.
_KNOWN = ("source_mean", "source_spread", "reliability")
_LAPLACE_DRAWS = 1000


def kind_of(name: str) -> str:
    """A strategy's name without its settings."""
    return name.partition("(")[0].strip()


def family_of(name: str) -> str:
    return next((family for family, own in FAMILIES.items() if kind_of(name) in own), "")


def true_values(world: World) -> dict[str, float]:
    """Of the learners' parameters that are beliefs about the world."""
    if isinstance(world, BinaryEnvironment):
        return {"volatility": world.volatility, "reliability": world.reliability}
    source = {"source_mean": world.mean, "source_spread": world.spread}
    return {"volatility": world.volatility, "outcome_noise": world.noise} | source


def named_learners(strategies: Learner | Sequence[Learner], study: Study) -> dict[str, Learner]:
    """By their names in tables. For two outcomes, ``bayes`` is the two-state observer."""
    given = [strategies] if isinstance(strategies, str | LearningModel) else list(strategies)
    if study.binary and {"evidence", "memoryless"} <= {s for s in given if isinstance(s, str)}:
        given.remove("memoryless")  # with a free slope it is the same model
    learners: dict[str, Learner] = {}
    for learner in given:
        if isinstance(learner, LearningModel):
            name = learner.name
        elif isinstance(learner, str):
            require_one_of("A strategy", kind_of(learner), LEARNERS)
            name = learner = "two_state" if study.binary and learner == "bayes" else learner.strip()
        else:
            raise InputError(
                f"A strategy to fit is a learner's name or an ef.LearningModel; got {learner!r}."
            )
        if name in learners:
            raise InputError(f"The strategy '{name}' is given twice.")
        learners[name] = learner
    if len(learners) == 1:
        raise InputError(
            "Give at least two strategies to compare. To fit one alone, use fit with --learner."
        )
    return learners


@dataclass(frozen=True)
class Rivals:
    """``formulas`` are the user's, and each applies to every strategy that has its parameter."""

    learners: dict[str, Learner]
    problem: str
    chooses: bool
    formulas: Mapping[str, str | float] = field(default_factory=dict)
    sticky: bool = True
    method: str = "laplace"

    def __post_init__(self) -> None:
        require_one_of("The method", self.method, METHODS)

    @property
    def model(self) -> str:
        return "choice" if self.chooses else "estimate"

    def table(self, series: Sequence[Series], trials: pd.DataFrame) -> pd.DataFrame:
        """Their trials as ``fit`` takes them, with any columns of ``trials`` that are named."""
        table = pd.concat(map(_rows, series), ignore_index=True)
        if not self.chooses and any(map(_is_exact, series)):
            table["response"] = _unrounded(table["response"])
        words = re.findall(r"\w+", " ".join(map(str, self.formulas.values())))
        own = [n for s in self.learners.values() if isinstance(s, LearningModel) for n in s.takes]
        found = (find_column(word, list(trials)) for word in dict.fromkeys(words + own))
        wanted = [column for column in dict.fromkeys(found) if column and column not in table]
        return table.join(trials[wanted], on="row").drop(columns="row")

    def check(self, table: pd.DataFrame) -> None:
        """Refuse what is wrong before the long work starts."""
        known = dict.fromkeys(named(self.model).all_parameters)
        for name in self.learners:
            known |= self._met(name, table)[1].parameters
        for name in self.formulas.keys() - known.keys():
            raise InputError(f"No strategy has a parameter '{name}'. {choices(name, known)}")

    def fit(self, name: str, table: pd.DataFrame, world: World, seed: int, **settings: Any) -> Fit:
        """``settings`` are the sampler's."""
        trials, learner = self._met(name, table)
        formulas = self._formulas(learner, world)
        model, record = prepare(trials, specify(formulas, self.model, learner=learner))
        settings = ({"draws": _LAPLACE_DRAWS} if self.method == "laplace" else {}) | settings
        return estimate(model, record, self.method, seed, cores=1, **settings)

    def _met(self, name: str, table: pd.DataFrame) -> tuple[pd.DataFrame, LearningModel]:
        learner = self.learners[name]
        if isinstance(learner, str):
            given = learner.partition("(")[2].strip().removesuffix(")").strip()
            made = "before" if self.problem == "prediction" else "after"
            learner = f"{kind_of(learner)}({given}{',' * bool(given)}response_made={made})"
        return meet(table, named(self.model), learner)

    def _formulas(self, learner: LearningModel, world: World) -> dict[str, str | float]:
        truth, own = true_values(world), learner.parameters
        formulas = self._response(learner, isinstance(world, BinaryEnvironment))
        formulas |= _beliefs(learner, truth) if learner.recipe else {}
        for name, formula in self.formulas.items():
            if formula == WORLD and name not in truth:
                raise InputError(f"The world has no {name}. It has: {listing(truth)}.")
            if name in own or name in named(self.model).all_parameters:
                meanings: dict[Any, str | float] = {WORLD: truth.get(name, 0), FREE: BY_PARTICIPANT}
                formulas[name] = meanings.get(formula, formula)
        return formulas

    def _response(self, learner: LearningModel, binary: bool) -> dict[str, str | float]:
        """A number is the belief itself. A choice or a chance follows a line in it."""
        usual = "belief" if self.problem == "prediction" else "updated_belief"
        signal = usual if usual in learner.signals else next(iter(learner.signals))
        if not binary:
            return {"mean": f"0 + offset({signal})"}
        moves = not (learner.recipe and learner.name == "prior")
        terms = " + ".join(["1", *[signal] * moves, *[PREVIOUS] * (self.chooses and self.sticky)])
        shared = f" + offset({signal})" * (not moves)
        return {
            "preference" if self.chooses else "mean": f"{terms}{shared} + ({terms} | participant)"
        }


def _beliefs(learner: LearningModel, truth: dict[str, float]) -> dict[str, str | float]:
    """Where a built-in learner's own defaults would set it apart from its rivals."""
    own, formulas = learner.parameters, dict[str, str | float]()
    if learner.name.endswith("_mixture"):  # which alone has one value of these for everyone
        formulas |= {name: BY_PARTICIPANT for name in own if own[name].default == "1"}
    formulas |= {name: truth[name] for name in _KNOWN if name in own}
    if "reliability" in own and "uncertainty" not in learner.signals:
        formulas["reliability"] = 1.0  # it would only scale the belief, as the slope does
    return formulas


def _is_exact(series: Series) -> bool:
    """Whether most responses are the last outcome, or one number, so that noise fits as 0."""
    given = ~np.isnan(series.responses)
    responses = series.responses[given]
    repeats = np.unique(responses, return_counts=True)[1].max()
    return bool(2 * max(repeats, np.sum(responses == series.outcomes[given])) > len(responses))


def _unrounded(responses: pd.Series) -> pd.Series:
    """Each moved at random within the step that they were rounded to, alike for every rival."""
    step = max(np.diff(np.unique(responses.dropna())).min(), 1e-3 * responses.std())
    return responses + step * np.random.default_rng(0).uniform(-0.5, 0.5, len(responses))


def _rows(series: Series) -> pd.DataFrame:
    """A prediction goes on the row of the outcome that it predicts, which may never have come."""
    places = pd.DataFrame({"block": np.cumsum(series.places == 0), "trial": series.places + 1})
    made = places.assign(response=series.responses)
    made[PREVIOUS] = 2 * made.groupby("block")["response"].shift() - 1
    made["trial"] += series.problem == "prediction"
    seen = places.assign(outcome=series.outcomes, row=series.rows)
    table = seen.merge(made.dropna(subset="response"), "outer", ["block", "trial"])
    table = table.assign(participant=series.participant, row=table["row"].ffill())
    return table.fillna({PREVIOUS: 0.0})
