"""Rough first guesses at each participant's parameters, from their RTs and responses."""

from typing import Any

import numpy as np

from effortful._jit import Floats
from effortful.fitting.regression import limits
from effortful.fitting.regression.model import Model
from effortful.fitting.sampling.layout import Layout
from effortful.models.links import to_linear
from effortful.models.response_model import Sketch


def first_slots(layout: Layout, *, cautious: bool) -> Floats:
    """[slot, participant], with every slope at zero, and any offset counted."""
    model = layout.model
    guesses = _from_rts(model, cautious) if model.response_model.responses.timed else {}
    slots = np.zeros((layout.slot_count, len(model.participants)))
    for name, own in layout.slots.items():
        link, parameter = model.formulas[name].link, model.parameters[name]
        slots[own.first] = to_linear(link, np.array(parameter.typical)).mean()
        if name in guesses:
            least = parameter.typical[0] / 5 if link == "log" and not parameter.edge else -np.inf
            guess = np.maximum(guesses[name], least)
            slots[own.first] = to_linear(link, guess.mean() if cautious else guess)
        if offset := model.formulas[name].offset:
            learned = np.array(list(map(bool, offset.features(model.specification.signals))))
            slots[own.first] -= offset.values[:, learned].mean(axis=0).sum()
            slots[own.first + 1 : own.span.stop] = own.known[:, 1:].T
    return slots


def _from_rts(model: Model, cautious: bool) -> dict[str, Any]:
    """t0 starts below a low quantile of a person's RTs, so that one fast guess cannot drag it down.

    That can make a trial impossible when there are no lapses. A ``cautious`` start cannot.
    """
    data, specification = model.data, model.specification
    by_person = data.groupby("participant", observed=True)
    quick, typical = (
        by_person["rt"].quantile(q).fillna(data["rt"].quantile(q)).to_numpy() for q in (0.05, 0.5)
    )
    t0 = 0.8 * (data["rt"].min() if cautious else quick)
    edges = {name: t0 for name, parameter in model.parameters.items() if parameter.edge}
    if model.response_model.guess is None:
        return edges
    t0 = next((specification.fixed[name] for name in edges if name in specification.fixed), t0)
    ones = data["response"].eq(1).groupby(data["participant"], observed=True).sum().to_numpy()
    odds = (ones + 1) / (by_person["response"].count().to_numpy() - ones + 1)
    waits = data["rt"].fillna(data.assign(rt=limits.at(specification.deadline, data))["rt"])
    longest = waits.max() if cautious else waits.quantile(0.99)
    earliness = float(np.max(t0) - 0.8 * data["rt"].min()) if cautious else 0.0
    sketch = Sketch(np.maximum(typical - t0, 0.05), np.log(odds), float(longest), earliness)
    return edges | model.response_model.guess(sketch)
