"""The correlation of people's parameters with a score from outside the task.

A fit draws each person's estimate toward the group, which knows nothing of the score. So any
correlation that is taken afterward is too weak. Here the model is fitted again with the score as a
predictor of every participant effect. With a slope β and an SD σ of what is left,

    r = β·s / √(β²s² + σ²)          where s is the SD of the score
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from effortful._display import Shown
from effortful._jit import Floats
from effortful.errors import InputError, choices, counted, listing
from effortful.fitting.estimate import estimate
from effortful.fitting.regression.effects import as_text
from effortful.fitting.regression.formula import Formula, expanded
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.history import STEP
from effortful.fitting.regression.model import Model
from effortful.fitting.result import Fit, Saved, opened
from effortful.fitting.results.people import between_people
from effortful.fitting.results.tables import describe
from effortful.trials.people import read_people
from effortful.trials.record import Record
from effortful.trials.source import Source
from effortful.trials.table import find_column

LEAST_PEOPLE = 8

_SCORE = "outside_score"


@dataclass(frozen=True, repr=False)
class Correlation(Shown):
    score: str
    #: For each ``parameter`` and ``term`` that varies by participant: the correlation's ``mean``,
    #: ``sd``, ``lower``, ``upper`` and ``p_positive``.
    table: pd.DataFrame
    #: Each participant's score, if they have one.
    scores: pd.Series
    #: The predictors between people that are held constant.
    given: list[str]
    #: The model with the standardised score in it, as ``outside_score``.
    fit: Fit

    def _shown(self) -> tuple[str, pd.DataFrame]:
        held = f", given {listing(self.given)}" if self.given else ""
        lead = f"Correlations with {self.score} in {counted(len(self.scores), 'participant')}{held}"
        return "\n".join(
            [lead, str(self.fit.verdict), *(f"Note: {n}" for n in self.fit.notes)]
        ), self.table


def correlate(
    fit: Saved, scores: Source, score: str | None = None, *, progress: bool | None = None
) -> Correlation:
    """Correlate each of people's parameters, on its link's scale, with an outside score.

    This takes as long as the fit did, and uses its method and seed.

    Args:
        fit: A fit, or its path.
        scores: A file or data frame with a row for each ``participant``.
        score: The column to use. It can be left out if there is only one.
    """
    fit = opened(fit)
    model, record = fit.model, replace(fit.record, notes=[])
    if not model.people.effects:
        raise InputError("Nothing varies by participant in this fit, so nothing can be correlated.")
    values = _scores(read_people(scores, model.participants, record), score)
    wider = _with_score(model, (values - values.mean()) / values.std(), record)
    if missing := sorted(set(model.participants) - set(values.index)):
        record.notes = [f"Left out, since they have no {values.name}: {listing(missing)}."]
    again = estimate(wider, record, fit.run["method"], fit.run["seed"], progress=progress)

    given = [name for name in between_people(wider) if name != _SCORE]
    spread = _score_sd(wider, again, np.random.default_rng(fit.run["seed"]))
    draws = []
    for name, term in wider.people.effects:
        slope = again.posterior[name].sel({f"{name}_term": _slope_on(term)}).to_numpy() * spread
        rest = again.posterior[f"{name}_spread"].sel({f"{name}_effect": term}).to_numpy()
        draws.append(slope / np.hypot(slope, rest))
    table = pd.DataFrame(wider.people.effects, columns=["parameter", "term"])
    table = table.join(describe(np.array(draws), diagnose=False))
    table["p_positive"] = (np.array(draws) > 0).mean(axis=(1, 2))
    return Correlation(str(values.name), table, values, given, again)


def _scores(people: pd.DataFrame, name: str | None) -> pd.Series:
    columns = list(people.columns)
    column = find_column(name, columns) if name else columns[0] if len(columns) == 1 else None
    if column is None:
        raise InputError(
            f"Name the score's column with --score NAME. {choices(name or '', columns)}"
        )
    values = people[column].dropna()
    if values.dtype.kind not in "biuf":
        wrong = values[pd.to_numeric(values, errors="coerce").isna()]
        where = f"'{wrong.iloc[0]}' (participant {wrong.index[0]})" if len(wrong) else "some"
        raise InputError(f"The score '{column}' must be numbers, and {where} is not. Correct it.")
    if len(values) < LEAST_PEOPLE or values.nunique() < 2 or not np.isfinite(values).all():
        raise InputError(
            f"A correlation needs {LEAST_PEOPLE} people with finite scores that differ, and "
            f"{len(values)} have a '{column}'."
        )
    return values.astype("float64")


def _with_score(model: Model, score: pd.Series, record: Record) -> Model:
    """For the people who have one."""
    specification, tables = model.specification, []
    record.count(
        f"participants with no {score.name}",
        int((~model.data[PARTICIPANT].isin(score.index)).sum()),
    )
    for table in (model.data, model.history):
        own = table[table[PARTICIPANT].isin(score.index)]
        levels = {
            n: c.cat.remove_unused_categories() for n, c in own.select_dtypes("category").items()
        }
        tables.append(own.assign(**levels, **{_SCORE: own[PARTICIPANT].astype("str").map(score)}))
    data, history = tables
    if model.learner:
        data[STEP] = history.index.get_indexer(data[STEP])
    formulas = {name: as_text(_widened(own)) for name, own in specification.parsed.items()}
    wider = replace(specification, formulas=specification.formulas | formulas)
    data, history = data.reset_index(drop=True), history.reset_index(drop=True)
    try:
        return Model(wider, data, history=history if model.learner else None)
    except InputError as error:
        raise InputError(
            f"'{score.name}' cannot join the model. Is it in it already? {error}"
        ) from None


def _widened(formula: Formula) -> Formula:
    own = [expanded(group.terms) for group in formula.groups if group.factor == (PARTICIPANT,)]
    slopes = [_SCORE for terms in own if terms.intercept]
    slopes += [_slope_on(term) for terms in own for term in terms.summands]
    return replace(formula, fixed=" + ".join([formula.fixed, *slopes]))


def _slope_on(term: str) -> str:
    return _SCORE if term == "Intercept" else f"{term}:{_SCORE}"


def _score_sd(model: Model, fit: Fit, rng: np.random.Generator) -> Floats:
    """Draws of the population's SD of the score, given the other predictors between people."""
    people = model.data.iloc[model.starts]
    others = pd.get_dummies(people[between_people(model)].assign(**{_SCORE: 1.0})).to_numpy(float)
    fitted, _, rank, _ = np.linalg.lstsq(others, people[_SCORE])
    squares = ((people[_SCORE] - others @ fitted) ** 2).sum()
    shape = fit.posterior.sizes["chain"], fit.posterior.sizes["draw"]
    return np.sqrt(squares / rng.chisquare(max(len(people) - rank, 1), shape))
