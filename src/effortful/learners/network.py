"""The EVCL-LDDM network of Masís, Musslick & Cohen (2025), as a learner for the diffusion model.

    drift = A·u/s           u ← u + λ·E[summed input | response, RT]

The weight u follows its mean update given what the person did, and so is known on every trial.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import LIMIT, number
from effortful._tracing.graph import choose
from effortful.errors import InputError, listing, require_one_of
from effortful.learners import Family
from effortful.learners.learning_model import BLOCK, Formulas, LearningModel, Task
from effortful.learners.outcomes import as_numbers, column, refuse
from effortful.learning import setting
from effortful.learning.equations import drift, mean_gradient
from effortful.learning.setting import RULES, UNIT_COHERENCE
from effortful.learning.table import PolicyTable
from effortful.models import ResponseModel
from effortful.models.parameter import Parameter, PriorScales
from effortful.trials.record import Record
from effortful.trials.table import as_text, parse_numbers

_COHERENCE = ("stimulus_coherence", "coherence", "coh")
_MOST_PENALTIES = 20
_MOST_BLOCKS = 4  # that each get a threshold of their own by default

_PARAMETERS = {
    "weight": Parameter(
        (0.2, 0.5),
        "log",
        help="the network's weight at the start of a block",
        links={
            "log": PriorScales(math.log(0.3), 1.5, 0.7, 0.7),
            "identity": PriorScales(0.3, 1.0, 0.5, 0.5),
        },
    ),
    "learning_rate": Parameter(
        (0.002, 0.008),
        "log",
        help="the step that the weight takes along its gradient",
        links={
            "log": PriorScales(math.log(0.003), 2.0, 1.0, 1.0),
            "identity": PriorScales(0.003, 0.01, 0.01, 0.01),
        },
    ),
}


def network(
    rule: str = setting.Learner.rule,
    input_noise: float = setting.Learner.input_noise,
    rsi: float = setting.Task.rsi,
    error_penalty: float = setting.Task.error_penalty,
    penalties: Sequence[float] = (),
    unit_coherence: float = UNIT_COHERENCE,
    blocks: str = "",
) -> LearningModel:
    """The last three settings come from the trials.

    Args:
        penalties: Every value of Eq. 10's q. It is ``error_penalty`` where the trials give none.
        unit_coherence: The coherence at which the signal is 1.
        blocks: A column by which thresholds differ, in the default formula.
    """
    require_one_of("rule", rule, RULES)
    input_noise, usual = number("input_noise", input_noise), number("error_penalty", error_penalty)
    unit = number("unit_coherence", unit_coherence, 1 / LIMIT)
    table = PolicyTable(tuple(np.ravel(penalties).tolist()) or (usual,), rule, number("rsi", rsi))

    def step(u: Any, learning_rate: Any, response: Any, rt: Any, t0: Any, **given: Any) -> Any:
        evidence, expected = ((given[n], input_noise, 1.0) for n in ("signal", "expected_signal"))
        answered = ~np.isnan(rt + response)
        time = np.maximum(choose(answered, rt, 0.0) - t0, 0.0)
        bound = given["threshold"] * np.maximum(1 - given["collapse"] * time, 0.0)
        gradient = mean_gradient(evidence, u, time, bound, choose(answered, response, 1.0), rule)
        delay, which = table.rsi + t0, given["which_penalty"]
        ahead = u, learning_rate, given["trials_left"], delay, which

        def greedy() -> Any:
            return table.greedy(drift(expected, u), delay, which)

        return u + answered * learning_rate * gradient, {
            "skill": lambda: drift(evidence, u),
            "greedy": greedy,
            "evcl": lambda: greedy() * table.evcl_over_greedy(*expected[:2], *ahead),
            "elapsed": given["share_done"],
        }

    columns = ("signal", "expected_signal", "trials_left", "share_done", "which_penalty")
    return LearningModel(
        "network",
        _PARAMETERS,
        step,
        lambda weight: weight,
        handles_missing=True,
        title="learning network",
        conventions="The weight moves by its mean update given each response and RT, which is an "
        f"approximation. It learns {'by the hinge loss' if rule == 'hinge' else 'from errors'}.",
        formulas=lambda model, options: _formulas(model, blocks),
        read=lambda task: _columns(task, unit, usual, table.penalties),
        takes=("response", "rt", "t0", "threshold", "collapse", *columns),
    )


def _formulas(model: ResponseModel, blocks: str) -> Formulas:
    """A threshold that drifts over a block would otherwise pass for learning."""
    terms = "1 + elapsed" + f" + C(`{blocks}`)" * bool(blocks)
    return {"drift": "0 + offset(skill)", "threshold": f"{terms} + ({terms} | participant)"}


def _check_task(task: Task) -> None:
    if task.model.name != "diffusion":
        raise InputError(
            "The network is a diffusion between two bounds, so it cannot drive the "
            f"{task.model.title}. Pass --model diffusion."
        )
    labels = column(task, "block")
    if labels is not None and as_text(labels).str.lower().eq("baseline").any():
        others = [name for name in as_text(labels).unique() if name.lower() != "baseline"]
        raise InputError(
            "The baseline block is a detection task, with no choice to learn. Leave it out with "
            f"--keep {labels.name}={','.join(others[:_MOST_BLOCKS])}."
        )
    if "(upper: " in (source := Record.of(task.trials).columns.get("response", "")):
        raise InputError(
            f"The network learns from errors, so it needs accuracy, and the response is {source}. "
            "Leave out --upper, and give a column of 1 for correct and 0 for wrong with --column "
            "response=NAME, or the right answers with --column answer=NAME."
        )


def _settle(task: Task, given: dict[str, Any]) -> dict[str, Any]:
    _check_task(task)
    coherence = _coherence(task)
    unit = UNIT_COHERENCE / (100 if coherence is not None and coherence.max() <= 1 else 1)
    settings = {"unit_coherence": unit} | given
    signal = _signal(task, number("unit_coherence", settings["unit_coherence"], 1 / LIMIT))
    if (source := column(task, "signal")) is not None:
        task.note(f"The network's signal is '{source.name}'.")
    elif coherence is not None:
        task.note(f"The network's signal is '{coherence.name}' / {settings['unit_coherence']:g}.")
    else:
        task.note("No column gives the signal or a coherence in numbers, so the signal is 1.")

    usual = number("error_penalty", given.get("error_penalty", setting.Task.error_penalty))
    penalties = sorted(_penalties(task, usual).unique().tolist())
    if len(penalties) > _MOST_PENALTIES:
        raise InputError(
            f"Penalty over reward takes {len(penalties):,} values, and the network can plan for "
            f"{_MOST_PENALTIES}. Round them, or give each block its mean."
        )
    if penalties != [usual]:
        task.note(f"The error penalty is penalty / reward: {listing(f'{q:g}' for q in penalties)}.")
    means, labels = (
        signal.groupby(task.trials[BLOCK]).transform("mean").round(1),
        column(task, "block"),
    )
    differ = (means.groupby(task.trials["participant"]).nunique() > 1).any()
    if labels is not None and differ and 1 < labels.nunique() <= _MOST_BLOCKS:
        settings.setdefault("blocks", labels.name)
    return settings | {"penalties": penalties}


def _coherence(task: Task) -> pd.Series | None:
    """Its size, since responses are coded by accuracy. Names such as "easy" give none."""
    if (values := column(task, *_COHERENCE)) is None:
        return None
    sizes = parse_numbers(as_text(values).str.rstrip("% ")).abs().rename(values.name)
    return sizes if sizes.notna().any() else None


def _signal(task: Task, unit: float) -> pd.Series:
    if (values := column(task, "signal")) is not None:
        signal = as_numbers(values, task).abs()
    elif (coherence := _coherence(task)) is not None:
        values, signal = task.trials[coherence.name], coherence / unit
    else:
        return pd.Series(1.0, task.trials.index)
    refuse(~np.isfinite(signal), values, task, "gives the network no signal. Put a number there")
    if not signal.any():
        raise InputError(f"'{values.name}' is 0 on every trial, so there is nothing to learn.")
    return signal


def _expected(task: Task, signal: pd.Series) -> pd.Series:
    """A block's mean signal. People who meet pure noise expect the last signal that they had."""
    if (values := column(task, "expected_signal")) is not None:
        return _complete(values, task)
    means = signal.groupby(task.trials[BLOCK]).transform("mean")
    return means.where(means > 0).groupby(task.trials["participant"]).ffill().fillna(0.0)


def _penalties(task: Task, usual: float) -> pd.Series:
    """Eq. 10's q, from columns of points if there are both and a correct answer earns any."""
    found = column(task, "penalty"), column(task, "reward")
    if found[0] is None or found[1] is None:
        return pd.Series(usual, task.trials.index)
    penalty, reward = (_complete(values, task) for values in found)
    return (penalty / reward).round(6).where(reward > 0, usual)


def _complete(values: pd.Series, task: Task) -> pd.Series:
    numbers = as_numbers(values, task)
    refuse(~(numbers >= 0), values, task, "is not a number of at least 0. Correct it")
    return numbers


def _columns(task: Task, unit: float, usual: float, penalties: Sequence[float]) -> dict[str, Any]:
    signal, blocks = _signal(task, unit), task.trials.groupby(BLOCK)
    which = _penalties(task, usual).map({q: i for i, q in enumerate(penalties)})
    if which.isna().any():
        known = listing(f"{q:g}" for q in penalties)
        raise InputError(f"Penalty over reward must be among the values that were fitted: {known}.")
    done, stated = blocks.cumcount(), column(task, "trials_left")
    left = blocks.cumcount(ascending=False) + 1 if stated is None else _complete(stated, task)
    return {
        "signal": signal,
        "expected_signal": _expected(task, signal),
        "trials_left": left,
        "share_done": done / (done + left - 1).clip(lower=1),
        "which_penalty": which,
    }


FAMILIES = {"network": Family(network, _settle)}
