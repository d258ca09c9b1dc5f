"""The whole analysis of a change-point study."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import whole, within
from effortful._jobs import Jobs
from effortful.changepoint import STRATEGIES, Strategy, simplest_adequate
from effortful.changepoint.comparison import KINDS, Choice, own_strategy
from effortful.errors import InputError, require_one_of
from effortful.studies.complexity import group
from effortful.studies.complexity.cohort import PREFIX
from effortful.studies.complexity.confusion import confusion_table, impostors
from effortful.studies.complexity.person import Person, Settings
from effortful.studies.complexity.result import TABLES, Analysis
from effortful.studies.complexity.series import PROBLEM_COLUMNS, Series, Study, prepare
from effortful.studies.complexity.strategy_fits import fit_strategies
from effortful.studies.complexity.tables import fit_tables, in_order, kernel_tables
from effortful.studies.complexity.worlds import at_best, theory
from effortful.trials.inferences import read_inferences
from effortful.trials.source import Source

TOLERANCES = (0.02, 0.05, 0.1, 0.2)
#: The ideal error is around this many squared spreads, so the loss's tolerances are scaled by it.
LOSS_PER_INACCURACY = 0.1
_WORTH_A_PROCESS = 60  # fewer blocks than this are fitted before workers could start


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
    strategies: Sequence[Choice] = STRATEGIES,
    confusion: int = 10,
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
        strategies: Those to fit: names, or classes or functions that take a world. May be empty.
        confusion: Simulated people for each strategy and condition in the confusion matrix.
        workers: Processes to use. By default a large study uses every core.

    Someone whose data cannot give a result is named in ``problems``, with the cause.
    """
    settings, strategies = settings or Settings(), [*np.atleast_1d(np.array(strategies, object))]
    limits = np.unique(within("tolerances", tolerances)).tolist()
    whole("confusion", confusion, 0, 1000)
    seed = _settled(seed)
    trials = read_inferences(
        source, columns, response_made=response_made, keep=keep, rt_unit=rt_unit
    )
    study = prepare(trials, problem, answers, fastest)
    strategies = [] if study.binary else strategies
    names = _names(strategies, study)

    def run(description: str, function: Callable[[Series], Any], series: list[Series]) -> list[Any]:
        worth = _WORTH_A_PROCESS if strategies else 5 * _WORTH_A_PROCESS
        count = workers or (None if sum(len(one.blocks) for one in series) > worth else 1)
        return Jobs(count, progress=progress, description=description).map(function, series)

    efficient = _efficient(study, limits)
    rivals = {
        name: [at_best(s, study.worlds[name], study.problem) for s in own.unique()]
        for name, own in efficient.groupby("condition")["strategy"]
    }
    work = partial(_one_series, rivals, settings, strategies, seed)
    measured, fitted = _sort_out(study, run("Analysing each person", work, study.series))
    tables = kernel_tables(study, measured, efficient) if measured else {}
    tables |= fit_tables(study, fitted) if fitted else {}
    if fitted and confusion:
        simulated = list(impostors(study.series, tables["people"], confusion, seed))
        fits = run("Fitting simulated people", partial(fit_strategies, strategies), simulated)
        tables["confusion"] = confusion_table(pd.DataFrame([row for own in fits for row in own]))

    described = asdict(settings) | {"answers": study.answers, "fastest": study.fastest}
    described |= {"tolerances": limits, "strategies": names, "confusion": confusion, "seed": seed}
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


def _names(strategies: Sequence[Choice], study: Study) -> list[str]:
    for choice in strategies:
        if isinstance(choice, str):
            require_one_of("A strategy", choice, KINDS)
    world = study.series[0].world
    names = [c if isinstance(c, str) else own_strategy(c, world).name for c in strategies]
    if len(set(names)) < len(names):
        raise InputError(f"The strategy '{max(names, key=names.count)}' is given twice.")
    return names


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


def _one_series(
    rivals: dict[str, list[Strategy]],
    settings: Settings,
    strategies: Sequence[Choice],
    seed: int,
    series: Series,
) -> dict[str, Any]:
    """Each analysis's result, or the error that says why there is none."""
    steps: dict[str, Callable[[], Any]] = {
        "kernels": partial(
            Person(series, settings, seed).measured, rivals.get(series.condition, [])
        )
    }
    if strategies:
        steps["strategies"] = partial(fit_strategies, strategies, series)
    results: dict[str, Any] = {}
    for name, step in steps.items():
        try:
            results[name] = step()
        except InputError as cause:
            results[name] = cause
    return results


def _sort_out(study: Study, results: list[dict[str, Any]]) -> tuple[list[Any], list[Any]]:
    """Each series with its measures, and each with its fits. The others become problems."""
    found: dict[str, list[Any]] = {"kernels": [], "strategies": []}
    for series, own in zip(study.series, results, strict=True):
        for name, result in own.items():
            if isinstance(result, InputError):
                study.set_aside(series.participant, series.condition, name, result)
            else:
                found[name].append((series, result))
    if not any(found.values()):
        raise study.nothing_to_analyse()
    return found["kernels"], found["strategies"]
