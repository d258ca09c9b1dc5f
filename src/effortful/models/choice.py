"""Choices without RTs: logistic regression, or a softmax over several options."""

from functools import reduce
from typing import Any

import numpy as np
from scipy.special import expit

from effortful._jit import Floats
from effortful.models.parameter import Parameter, PriorScales
from effortful.models.response_model import ResponseModel


def _log_probability(response: Any, preference: Any) -> Any:
    """One preference is the second option's log odds. A list has the chosen option's first."""
    if not isinstance(preference, list):
        return np.log(expit((2 * response - 1) * preference))
    top = reduce(np.maximum, preference)
    return preference[0] - top - np.log(sum(np.exp(own - top) for own in preference))


def _simulate(rng: np.random.Generator, preference: Any) -> Floats:
    """The option whose preference plus Gumbel noise is greatest has the softmax's probability."""
    each = np.array(preference if isinstance(preference, list) else [0 * preference, preference])
    return np.argmax(each + rng.gumbel(size=each.shape), axis=0)


def _formulas(has_answers: bool, options: int) -> dict[str, str]:
    if options == 2 and not has_answers:
        return {}
    term = "match" if has_answers else "accumulator"
    return {"preference": f"{term} + ({term} | participant)"}


CHOICE = ResponseModel(
    "choice",
    {
        "preference": Parameter(
            (0.0, 2.0),
            unit="log odds",
            help="the log odds of the second option, or each option's value in a softmax",
            links={"identity": PriorScales(0.0, 2.5, 2.0, 1.5)},
            relative=True,
        )
    },
    _log_probability,
    _simulate,
    kind="choice",
    conventions="A formula that names accumulator or match gives each option's value in a softmax. "
    "Any other gives the log odds of the second option.",
    option_formulas=_formulas,
)
