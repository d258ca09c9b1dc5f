"""A value for each option, moved toward its rewards. With the diffusion model it is the RL-DDM.

    Q ← Q + rate·(reward - Q)           for an option whose reward is seen
    Q ← Q + forgetting·(Q₀ - Q)         for the others

Which option lies behind each response can change from trial to trial.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import LIMIT, number, whole
from effortful._tracing.graph import choose, is_zero
from effortful.errors import InputError, counted, require_one_of
from effortful.learners import Family
from effortful.learners.defaults import driven_by
from effortful.learners.learning_model import BLOCK, Formulas, LearningModel, Task
from effortful.learners.outcomes import as_numbers, column, refuse, required
from effortful.models import ResponseModel
from effortful.models.parameter import Parameter, PriorScales
from effortful.trials.table import as_text

MOST_VALUES = 100

_REWARD, _CONTEXT = ("outcome", "reward", "feedback"), ("context", "split_by")
_NEARBY = 5  # rewards to either side, from which one that was not seen is drawn
_RATE = Parameter(
    (0.05, 0.4),
    "logit",
    help="the share of a prediction error that is learnt",
    links={"logit": PriorScales(-1.5, 1.5, 0.75, 1.0)},
)
_FORGETTING = Parameter(
    (0.02, 0.2),
    "logit",
    help="the share of the way back to the initial value that an unseen option goes on a trial",
    default=0,
    links={"logit": PriorScales(-2.5, 1.5, 0.75, 1.0)},
)


def q_learning(
    rates: int = 1,
    feedback: str = "partial",
    responses: int = 2,
    values: int = 2,
    centre: float = 0.5,
    spread: float = 0.5,
) -> LearningModel:
    """``values`` options lie behind ``responses``. Rewards have this ``centre`` and ``spread``."""
    require_one_of("feedback", feedback, ("partial", "full"))
    sides, size = (
        range(whole("responses", responses, 2, 20)),
        whole("values", values, 2, MOST_VALUES),
    )
    names = ["rate"] if whole("rates", rates, 1, 2) == 1 else ["positive_rate", "negative_rate"]
    initial = Parameter(
        (-1.0, 1.0),
        help="every option's value at the start of a block",
        default=number("centre", centre, -LIMIT),
        scaled=True,
    ).on_scale(centre, number("spread", spread, 1 / LIMIT))

    def step(state: list[Any], forgetting: Any, initial_value: Any, **given: Any) -> Any:
        offered = [[given[f"option_{side}"] == k for k in range(size)] for side in sides]
        value = [_picked(own, state) for own in offered]
        errors = [given[f"outcome_{side}"] - value[side] for side in sides]
        chosen = [given["response"] == side for side in sides] if "response" in given else []
        after = (
            state if is_zero(forgetting) else [q + forgetting * (initial_value - q) for q in state]
        )
        for side, error in enumerate(errors):
            seen = ~np.isnan(given[f"outcome_{side}"])
            error = choose(seen, error, 0.0)
            learnt = value[side] + choose(error > 0, given[names[0]], given[names[-1]]) * error
            seen = seen & chosen[side] if feedback == "partial" else seen
            after = [
                choose(seen & own, learnt, q) for own, q in zip(offered[side], after, strict=True)
            ]
        signals = {"value": value, "value_sum": sum(value)}
        signals |= {"value_difference": value[1] - value[0]} if responses == 2 else {}
        return after, signals | {
            "prediction_error": _picked(chosen, errors, np.nan) if chosen else errors
        }

    columns = [f"{kind}_{side}" for kind in ("option", "outcome") for side in sides]
    return LearningModel(
        "q_learning",
        {name: replace(_RATE, help=_rate_help(name)) for name in names}
        | {"forgetting": _FORGETTING, "initial_value": initial},
        step,
        lambda initial_value: [initial_value] * size,
        handles_missing=True,
        title="Q-learner",
        conventions=f"It learns from {feedback} feedback. Values are in the rewards' units.",
        formulas=_formulas,
        read=lambda task: _columns(task, size),
        takes=(*columns, *["response"] * (feedback == "partial")),
    )


def _picked(flags: list[Any], values: list[Any], otherwise: Any = None) -> Any:
    picked = values[0] if otherwise is None else otherwise
    for flag, value in list(zip(flags, values, strict=True))[otherwise is None :]:
        picked = choose(flag, value, picked)
    return picked


def _rate_help(name: str) -> str:
    return _RATE.help.replace("a prediction", f"a {name.removesuffix('rate')}prediction").replace(
        "_", " "
    )


def _formulas(model: ResponseModel, options: int) -> Formulas:
    if model.responses.has_options and (options > 2 or model.responses.timed):
        return driven_by("value", True, model, options)
    name = next(iter(model.parameters))
    return {name: "0 + value_difference + (0 + value_difference | participant)"}


def _settle(task: Task, given: dict[str, Any]) -> dict[str, Any]:
    if len(task.responses) < 2:
        raise InputError(f"q_learning needs a choice, and the {task.model.title} has none.")
    each, options = _by_response(task, _REWARD), _options(task)
    rewards = pd.concat([as_numbers(own, task) for own in each or [required(task, *_REWARD)]])
    feedback = given.get("feedback", "full" if each else "partial")
    if feedback == "full" and not each:
        raise InputError(f"Full feedback needs every response's reward. {_remedy(task, 'outcome')}")
    if not rewards.std() > 0:
        raise InputError("Every reward is the same, so there is nothing to learn.")
    values = max(int(options.max().max()) + 1, 2)
    if values > MOST_VALUES:
        raise InputError(f"A block has {values:,} options, and the limit is {MOST_VALUES}.")
    seen = "every offered option's reward" if feedback == "full" else "the chosen option's reward"
    task.note(
        f"The learner keeps {counted(values, 'value')} in a block, and sees {seen}. Unless "
        f"initial_value is given, values start at the mean reward, {rewards.mean():.3g}."
    )
    scale = {"centre": float(rewards.mean()), "spread": float(rewards.std())}
    return (
        given | {"feedback": feedback, "responses": len(task.responses), "values": values} | scale
    )


def _by_response(task: Task, kinds: tuple[str, ...]) -> list[pd.Series]:
    """The columns such as ``outcome_left`` and ``outcome_right``, if there are any."""
    found = [column(task, *(f"{kind}_{name}" for kind in kinds)) for name in task.responses]
    present = [own for own in found if own is not None]
    if 0 < len(present) < len(found):
        raise InputError(
            f"Only some responses have a column like '{present[0].name}'. {_remedy(task, kinds[0])}"
        )
    return present


def _remedy(task: Task, kind: str) -> str:
    return f"Name them all: {' '.join(f'--column {kind}_{name}=NAME' for name in task.responses)}."


def _labels(task: Task) -> pd.DataFrame:
    """The name of the option behind each response."""
    context, trials = column(task, *_CONTEXT), task.trials
    offered = _by_response(task, ("option",))
    for own in (*offered, *([] if context is None else [context])):
        refuse(own.isna(), own, task, "names no option. Fill it in")
    labels = pd.DataFrame(
        dict(enumerate(map(as_text, offered) if offered else task.responses)), trials.index
    )
    return labels if context is None else labels.radd(as_text(context) + ": ", axis=0)


def _options(task: Task) -> pd.DataFrame:
    """The option behind each response, numbered from 0 within each block."""
    codes = pd.factorize(_labels(task).to_numpy().ravel())[0].reshape(len(task.trials), -1)
    stacked = pd.DataFrame(codes, task.trials.index).stack()
    block = task.trials[BLOCK].to_numpy().repeat(codes.shape[1])
    return (stacked.groupby(block).rank(method="dense") - 1).unstack()


def _columns(task: Task, size: int) -> dict[str, Any]:
    options = _options(task)
    if options.max().max() >= size:
        raise InputError(f"A block has more options than the {size} that were fitted.")
    each = [as_numbers(own, task) for own in _by_response(task, _REWARD)] or _with_unseen(
        task, options
    )
    return {f"option_{side}": own for side, own in options.items()} | {
        f"outcome_{side}": own for side, own in enumerate(each)
    }


def _with_unseen(task: Task, options: pd.DataFrame) -> list[pd.Series]:
    """Each response's reward, where only that of the chosen one was logged.

    A simulated learner needs the others too. Each is drawn from that option's rewards on nearby
    trials of the block, or from all rewards if it was never chosen. The likelihood uses none.
    """
    trials, rng = task.trials, np.random.default_rng(0)
    reward, sides = as_numbers(required(task, *_REWARD), task).to_numpy(), options.shape[1]
    key = (trials[BLOCK].to_numpy()[:, None] * MOST_VALUES + options.to_numpy()).ravel()
    chosen = (trials["response"].to_numpy()[:, None] == np.arange(sides)).ravel()
    order, logged = np.argsort(key, kind="stable"), reward.repeat(sides)
    seen = (chosen & ~np.isnan(logged))[order]
    if not seen.any():
        raise InputError(
            f"With no responses, each one's reward is needed. {_remedy(task, 'outcome')}"
        )
    first, last = (
        np.searchsorted(key[order][seen], key[order], side) for side in ("left", "right")
    )
    low, high = (
        np.maximum(seen.cumsum() - _NEARBY, first),
        np.minimum(seen.cumsum() + _NEARBY, last),
    )
    low, high = np.where(first < last, [low, high], [[0], [seen.sum()]])
    drawn = np.empty(len(key))
    drawn[order] = logged[order][seen][rng.integers(low, high)]
    filled = np.where(chosen, logged, drawn).reshape(-1, sides)
    return [pd.Series(own, trials.index) for own in filled.T]


FAMILIES = {"q_learning": Family(q_learning, _settle)}
