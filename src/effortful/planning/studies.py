"""One replicate of each kind of study: simulate it, analyse it, and return its tests' p-values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from effortful.fitting.results.tables import coefficient_draws
from effortful.planning.plans import Plan
from effortful.planning.replicates import outcome, simulate_and_fit
from effortful.studies.protocol import Tests


def regression(plan: Plan, truth: pd.DataFrame, *settings: Any) -> dict[str, Any]:
    """Each term's two-sided tail probability: below 0.05 if its 95% interval excludes zero."""
    model, _, fit = simulate_and_fit(plan, truth, *settings)
    terms, draws = coefficient_draws(model, fit.posterior)
    above = (draws > 0).mean(axis=(1, 2))
    names = terms["parameter"] + ":" + terms["term"]
    return outcome(fit) | {"p": dict(zip(names, 2 * np.minimum(above, 1 - above), strict=True))}


def of_protocol(replicate: Callable[..., Tests], *settings: Any) -> dict[str, Any]:
    tests = replicate(*settings)
    return outcome(*tests.fits) | {"p": dict(tests.p)}
