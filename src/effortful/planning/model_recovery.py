"""Model recovery: how often each model wins a comparison, when each made the data."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from effortful._jobs import Jobs
from effortful.errors import InputError
from effortful.fitting.comparison import compare
from effortful.planning.plans import answered
from effortful.planning.replicates import Replicated, about, fitted, outcome, run, wilson
from effortful.planning.rivals import Candidates, Rivals

TIE = "cannot tell"
#: How a replicate can end with no winner.
UNDECIDED = (TIE, "not converged", "failed")

_SCORES = ["elpd", "difference", "difference_se", "unreliable"]


@dataclass(frozen=True, repr=False)
class ModelRecovery(Replicated):
    """``table`` has the ``share`` of each ``true`` model's replicates with each ``winner``.

    ``lower`` and ``upper`` are its 95% interval. ``leads`` is the share in which a model had the
    highest score, however narrowly.
    """

    #: What was simulated under each ``model``: each term's range, and where that came from.
    truth: pd.DataFrame
    #: Each replicate's score for each ``model``, as in ``effortful.compare``.
    scores: pd.DataFrame

    @property
    def confusion(self) -> pd.DataFrame:
        """The shares, with a row for each true model and a column for each result."""
        return self.table.pivot_table("share", "true", "winner", sort=False)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return self.tally, self.confusion.rename_axis(columns=None).reset_index()


def recover_models(
    models: Candidates,
    people: int | None = None,
    trials: int | None = None,
    *,
    replicates: int = 100,
    method: str = "laplace",
    seed: int = 1,
    jobs: Jobs | None = None,
    **shared: Any,
) -> ModelRecovery:
    """Simulate from each model in turn, fit them all, and count which one wins.

    A model wins if ``effortful.compare`` prefers it. True values vary as in ``recover``.

    Args:
        models: In a list or by name. Each is a ``plan``, a dictionary of its arguments, a pilot
            fit, or a learner. They must have one design.
        replicates: For each model. Every replicate is fitted by all of them.
        shared: Arguments of ``plan`` that the models have in common, such as ``world``.
    """
    rivals = Rivals.of(models, shared)
    names = list(rivals.plans)
    for name in set(names).intersection(UNDECIDED):
        raise InputError(f"'{name}' is one of the results, so a model cannot have that name.")
    size = rivals.plans[names[0]].size(people, trials)
    rows, truths, described = rivals.rows(*size, np.random.default_rng(0)), {}, {}
    for name, plan in rivals.plans.items():
        try:
            model = plan.unanswered(rows)
            truths[name], described[name] = plan.truth(model, vary=True), about(plan, model)
        except InputError as error:
            raise InputError(f"{name}: {error.args[0]}") from None
    each = {name: partial(_replicate, rivals, name, truth) for name, truth in truths.items()}
    counts, settings, results = run(each, [size], replicates, method, seed, jobs)

    winners = pd.Series({i: own["winner"] for i, own in results.items()}, counts.index, "str")
    counts["winner"] = winners.where(counts["status"] == "converged", counts["status"])
    scores = counts.loc[list(results), ["true", "replicate", "status"]].merge(
        pd.Series(names, name="model"), how="cross"
    )
    scores[_SCORES] = np.reshape([own["scores"] for own in results.values()], (-1, len(_SCORES)))
    settings |= {"models": described, "by": next((own["by"] for own in results.values()), None)}
    truth = pd.concat(truths, names=["model"]).reset_index("model").reset_index(drop=True)
    return ModelRecovery(counts, settings, _shares(counts, scores, names), truth, scores)


def _replicate(
    rivals: Rivals,
    true: str,
    truth: pd.DataFrame,
    people: int,
    trials: int,
    method: str,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """The true model is fitted as its rivals are, from the trials alone."""
    rows = rivals.rows(people, trials, rng)
    rows = answered(rows, rivals.plans[true].answer(rows, truth, rng)[0])
    fits = {name: fitted(plan.model_of(rows), method, rng) for name, plan in rivals.plans.items()}
    comparison = compare(fits, progress=False)
    scores = comparison.table.set_index("model").loc[list(fits), _SCORES].to_numpy(np.float64)
    winner = TIE if comparison.preferred is None else comparison.preferred
    return outcome(*fits.values()) | {"winner": winner, "scores": scores, "by": comparison.by}


def _shares(replicates: pd.DataFrame, scores: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    leaders = scores[(scores["difference"] == 0) & (scores["status"] == "converged")]
    rows = []
    for true, own in replicates.groupby("true", sort=False):
        leading = leaders.loc[leaders["true"] == true].drop_duplicates("replicate", keep=False)
        for winner in (*names, *UNDECIDED):
            count = int((own["winner"] == winner).sum())
            leads = (leading["model"] == winner).sum() / len(own) if winner in names else np.nan
            rows.append([true, winner, count, count / len(own), *wilson(count, len(own)), leads])
    columns = ["true", "winner", "count", "share", "lower", "upper", "leads"]
    return pd.DataFrame(rows, columns=columns)
