"""The DataTree that holds a fit: building it, and reading the model back out of it.

This is the stored format. A change to it needs a new ``FORMAT``, and a step in ``migration``.
"""

import json
import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful.fitting.regression.history import check_history
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.priors import Priors
from effortful.fitting.regression.specification import specify
from effortful.fitting.results.labels import SAMPLE, in_user_units
from effortful.fitting.results.own_models import (
    description,
    learner_description,
    restored,
    restored_learner,
)
from effortful.fitting.sampling.posterior import Draws
from effortful.learners import LearningModel
from effortful.models import ResponseModel
from effortful.trials.record import Record

FORMAT = 2
FORMAT_KEY = "effortful_format"
_OUTCOMES = ["rt", "response"]


def build_tree(
    model: Model, priors: Priors, draws: Draws, record: Record, run: dict[str, Any]
) -> xr.DataTree:
    """Each participant's rows are in the order of their trials, unanswered ones among them."""
    data, posterior = model.data, in_user_units(model, priors, draws)
    predictors, types = _as_dataset(data.drop(columns=_OUTCOMES))
    groups = {
        "posterior": posterior,
        "observed_data": xr.Dataset({n: ("row", data[n].to_numpy()) for n in _OUTCOMES}),
        "constant_data": predictors,
    }
    learner = None
    if model.learner:
        groups["history"], own_types = _as_dataset(model.history)
        learner = learner_description(model.learner) | own_types
    if draws.statistics:
        statistics = {name: (SAMPLE, values) for name, values in draws.statistics.items()}
        groups["sample_stats"] = xr.Dataset(statistics, {d: posterior[d] for d in SAMPLE})
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {FORMAT_KEY: FORMAT}
    store(
        tree,
        model=model.specification.plain(),
        own_model=description(model.response_model),
        learner=learner,
        designs={name: regression.states for name, regression in model.formulas.items()},
        priors=priors.table.to_dict("records"),
        data=asdict(record),
        run=run,
        **types,
    )
    return tree


def _as_dataset(table: pd.DataFrame) -> tuple[xr.Dataset, dict[str, Any]]:
    """A table as one array of floats, and what is needed to give its columns their types again."""
    levels = {name: list(c.cat.categories) for name, c in table.select_dtypes("category").items()}
    coded = table.assign(**{name: table[name].cat.codes for name in levels})
    values = xr.Dataset(
        {"predictors": (("row", "predictor"), coded.to_numpy(np.float64))},
        {"predictor": list(coded.columns)},
    )
    return values, {"levels": levels, "integers": list(table.select_dtypes("integer").columns)}


def _as_table(group: Any, levels: dict[str, list[str]], integers: list[str]) -> pd.DataFrame:
    table = group["predictors"].to_pandas().rename_axis(index=None, columns=None)
    table = table.astype(dict.fromkeys(integers, "int64"))
    for name, own in levels.items():
        table[name] = pd.Categorical.from_codes(table[name].astype("int64"), own, ordered=True)
    return table


def store(tree: xr.DataTree, **values: Any) -> None:
    tree.attrs.update({key: json.dumps(value) for key, value in values.items()})


def stored(tree: xr.DataTree, key: str) -> Any:
    return json.loads(tree.attrs[key])


def stored_trials(tree: xr.DataTree) -> pd.DataFrame:
    data = _as_table(tree["constant_data"], stored(tree, "levels"), stored(tree, "integers"))
    return data.assign(**{name: tree["observed_data"][name].to_numpy() for name in _OUTCOMES})


def restore_model(
    tree: xr.DataTree, own: ResponseModel | None = None, own_learner: LearningModel | None = None
) -> Model:
    """The settings are checked as a user's are. The arguments are the user's own, if any."""
    plain, saved = stored(tree, "model"), stored(tree, "learner")
    learner = restored_learner(plain["learner"], saved, own_learner) if saved else None
    response_model = restored(plain["model"], stored(tree, "own_model"), own)
    asked = specify(
        plain["formulas"],
        response_model,
        plain["links"],
        plain["priors"],
        plain["correlations"],
        learner=learner,
    )
    trimmed = plain["rt_range"]
    specification = replace(
        asked.with_defaults({}),
        deadline=plain["deadline"],
        rt_range=trimmed and (trimmed[0], trimmed[1] or math.inf),
        lapse_window=plain["lapse_window"],
        lapse_tail=plain["lapse_tail"],
        options=tuple(plain["options"]),
        scale=tuple(plain["scale"]),
    )
    history = _as_table(tree["history"], saved["levels"], saved["integers"]) if saved else None
    model = Model(specification, stored_trials(tree), stored(tree, "designs"), history)
    if saved:
        check_history(model.history, model.data)
    return model
