"""The whole analysis of a change-point study."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd

from effortful._checks import whole, within
from effortful._jobs import Jobs
from effortful.changepoint import STRATEGIES, Strategy, World, simplest_adequate
from effortful.errors import InputError
from effortful.studies.complexity import group
from effortful.studies.complexity.cohort import PREFIX
from effortful.studies.complexity.confusion import confusion_table
from effortful.studies.complexity.person import Measured, Person, Settings
from effortful.studies.complexity.result import TABLES, Analysis
from effortful.studies.complexity.rivals import Learner, Rivals, named_learners
from effortful.studies.complexity.series import PROBLEM_COLUMNS, Series, Study, prepare
from effortful.studies.complexity.strategy_fits import FEWEST_RESPONSES, Fitted, fit_all, summarised
from effortful.studies.complexity.tables import by_condition, fit_tables, in_order, kernel_tables
from effortful.studies.complexity.worlds import at_best, theory
from effortful.trials.inferences import read_inferences
from effortful.trials.source import Source

TOLERANCES = (0.02, 0.05, 0.1, 0.2)
#: The ideal error is around this many squared spreads, so the loss's tolerances are scaled by it.
LOSS_PER_INACCURACY = 0.1
# Less work than this is done before workers could start: blocks for kernels, and trials for fits.
_BLOCKS_FOR_WORKERS, _TRIALS_FOR_WORKERS = 300, 10_000


def analyze(
    source: Source,
    columns: Mapping[str, str] | None = None,
    *,
    response_made: str | None = None,
    problem: str | None = None,
    keep: Mapping[str, object] | None = None,
    rt_unit: str | None = None,
    answers: tuple[float, float] | None = None,
    fastest: float | None = None,
    settings: Settings | None = None,
    tolerances: Sequence[float] = TOLERANCES,
    strategies: Sequence[Learner] = STRATEGIES,
    formulas: Mapping[str, str | float] | None = None,
    sticky: bool = True,
    method: str = "laplace",
    confusion: int = 0,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Analysis:
    """Measure how people integrate evidence, and fit strategies to their responses.

    Args:
        source, columns, response_made, keep, rt_unit: As for ``ef.read_inferences``.
        problem: ``"prediction"`` if a response made after an outcome predicts the next one. By
            default such a response is an estimate, and one made before it is a prediction.
        answers: The least and greatest response that counts. The default is 0 to 5000 for the card
            game, and otherwise the outcomes' range with as much again on each side.
        fastest: Responses faster than this, in seconds, are left out. The default is 0.1, or 0
            for choices between two outcomes, which can be ready in advance.
        settings: The predictors, level, lags and bootstrap samples of the kernels.
        tolerances: The inaccuracies at which to measure the most efficient strategy too.
        strategies: Those to fit: learners' names, such as ``"delta_mixture(units=3)"``, or your own
            ``LearningModel``. With none, only kernels are measured.
        formulas: By parameter, for every strategy that has it: a number, ``"world"`` for the
            condition's true value, ``"free"`` for each person's own, or a formula.
        sticky: Whether a choice between two outcomes can lean toward the previous choice.
        method: ``"laplace"``, or ``"nuts"`` for exact draws.
        confusion: People to simulate from each fitted strategy, for a confusion matrix.
        workers: Processes to use. By default a large study uses every core.

    Someone whose data cannot give a result is named in ``problems``, with the cause.
    """
    settings = settings or Settings()
    limits = np.unique(within("tolerances", tolerances)).tolist()
    whole("confusion", confusion, 0, 1000)
    seed = _settled(seed)
    trials = read_inferences(
        source, columns, response_made=response_made, keep=keep, rt_unit=rt_unit
    )
    study = prepare(trials, problem, answers, fastest)
    learners = named_learners(strategies, study)
    rivals = Rivals(learners, study.problem, study.chooses, dict(formulas or {}), sticky, method)
    conditions = _to_fit(study, rivals, trials)
    tables = _kernels(study, settings, limits, seed, workers, progress)
    if not (tables or conditions):
        raise study.nothing_to_analyse()
    tables |= _fits(study, rivals, conditions, confusion, seed, workers, progress)

    described = asdict(settings) | {"answers": study.answers, "fastest": study.fastest}
    described |= {"tolerances": limits, "strategies": list(learners), "formulas": rivals.formulas}
    described |= {"sticky": sticky, "method": method, "confusion": confusion, "seed": seed}
    ordered = {name: in_order(table, study) for name, table in tables.items()}
    ordered["conditions"] = pd.DataFrame(study.conditions)
    ordered["problems"] = pd.DataFrame(study.problems, columns=PROBLEM_COLUMNS)
    return Analysis(
        study.problem,
        study.chooses,
        len(study.met),
        study.record,
        described | {"response_made": trials["response_made"].iloc[0]},
        bool(trials["participant"].str.startswith(PREFIX).all()),
        **{name: ordered.get(name, pd.DataFrame()) for name in TABLES},
    )


def paper_tests(trials: pd.DataFrame, seed: int | None = None) -> pd.DataFrame:
    """``analyze(trials).tests`` alone, quickly: the floors come from fewer samples."""
    study, rows = prepare(read_inferences(trials)), []
    settings, seed = Settings(bootstrap=20), _settled(seed)
    for series in study.series:
        with suppress(InputError):  # the table says how many people each test has
            rows += Person(series, settings, seed).against_floor()
    if not rows:
        return pd.DataFrame(columns=group.TEST_COLUMNS)
    return group.compare_conditions(group.normalise(pd.DataFrame(rows), study.met), study.worlds)


def _settled(seed: int | None) -> int:
    seed = int(np.random.default_rng().integers(2**32)) if seed is None else seed
    return whole("seed", seed, 0, 2**63 - 2)


def _kernels(
    study: Study,
    settings: Settings,
    tolerances: Sequence[float],
    seed: int,
    workers: int | None,
    progress: bool | None,
) -> dict[str, pd.DataFrame]:
    efficient = _efficient(study, tolerances)
    strategies = {
        name: [at_best(s, study.worlds[name], study.problem) for s in own.unique()]
        for name, own in efficient.groupby("condition")["strategy"]
    }
    large = sum(len(series.blocks) for series in study.series) > _BLOCKS_FOR_WORKERS
    jobs = Jobs(workers or (None if large else 1), None, None, progress, "Measuring kernels")
    measured = []
    results = jobs.map(partial(_measure, strategies, settings, seed), study.series)
    for series, result in zip(study.series, results, strict=True):
        if isinstance(result, InputError):
            study.set_aside(series.participant, series.condition, "kernels", result)
        else:
            measured.append((series, result))
    return kernel_tables(study, measured, efficient) if measured else {}


def _efficient(study: Study, tolerances: Sequence[float]) -> pd.DataFrame:
    """The simplest adequate strategy in each condition, by each criterion."""
    criteria = [("inaccuracy", limit) for limit in tolerances]
    criteria += [("loss", round(limit * LOSS_PER_INACCURACY, 12)) for limit in tolerances]
    rows = [
        (kind, limit, name, simplest_adequate(theory(world, study.problem), limit, kind))
        for kind, limit in criteria
        for name, world in study.worlds.items()
    ]
    return pd.DataFrame(rows, columns=["criterion", "tolerance", "condition", "strategy"])


def _measure(
    strategies: dict[str, list[Strategy]], settings: Settings, seed: int, series: Series
) -> Measured | InputError:
    try:
        return Person(series, settings, seed).measured(strategies.get(series.condition, []))
    except InputError as cause:
        return cause


def _to_fit(study: Study, rivals: Rivals, trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each condition's trials, without the people who cannot be fitted."""
    tables = {}
    for name in study.worlds if rivals.learners else ():
        own, enough = [series for series in study.series if series.condition == name], []
        alike = (
            len({y for series in own for y in series.responses[~np.isnan(series.responses)]}) < 2
        )
        for series in own:
            count = np.count_nonzero(~np.isnan(series.responses))
            if count < FEWEST_RESPONSES:
                cause = f"too few responses: {count}, and a fit needs {FEWEST_RESPONSES}"
                study.set_aside(series.participant, name, "strategies", cause)
            elif alike:
                study.set_aside(series.participant, name, "strategies", "one choice throughout")
            else:
                enough.append(series)
        if enough:
            tables[name] = rivals.table(enough, trials)
    if tables:
        rivals.check(min(tables.values(), key=len))
    return tables


def _fits(
    study: Study,
    rivals: Rivals,
    conditions: dict[str, pd.DataFrame],
    confusion: int,
    seed: int,
    workers: int | None,
    progress: bool | None,
) -> dict[str, pd.DataFrame]:
    if not conditions:
        return {}
    # Other processes cannot be sent a learner that was written in a notebook.
    portable = all(isinstance(learner, str) for learner in rivals.learners.values())
    large = portable and sum(map(len, conditions.values())) > _TRIALS_FOR_WORKERS
    jobs = Jobs(workers or (None if large else 1), None, None, progress, "Fitting the strategies")
    work = [(table, study.worlds[name]) for name, table in conditions.items()]
    results = dict(
        zip(conditions, jobs.map(partial(_fit, rivals, confusion, seed), work), strict=True)
    )
    for name, (fitted, _) in results.items():
        for lost in sorted(rivals.learners.keys() - set(fitted.shares["strategy"])):
            study.set_aside("everyone", name, "strategy", f"the fit of {lost} broke down")
    tables = fit_tables(study, {name: fitted for name, (fitted, _) in results.items()})
    if confusion:
        tables["confusion"] = by_condition({name: own for name, (_, own) in results.items()})
    return tables


def _fit(
    rivals: Rivals, confusion: int, seed: int, work: tuple[pd.DataFrame, World]
) -> tuple[Fitted, pd.DataFrame | None]:
    table, world = work
    fits = fit_all(rivals, table, world, seed)
    confused = confusion_table(rivals, fits, table, world, confusion, seed) if confusion else None
    return summarised(fits, world), confused
