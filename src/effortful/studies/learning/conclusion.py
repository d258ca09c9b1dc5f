"""Which policy the data favour, in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from effortful.fitting.result import Fit
from effortful.studies.claims import p_text

LEVEL = 0.05


@dataclass(frozen=True)
class Conclusion:
    #: "evcl" if thresholds lie beyond greedy toward EVCL; "no_learning_effect" if that was not
    #: found, which fits both the greedy policy and mere carry-over; or "unreliable" if a fit that
    #: the test rests on did not converge.
    favours: str
    #: The one-sided p-value of the foresight.
    p: float
    headline: str
    detail: str

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}"


def regression(effects: pd.DataFrame, analysis: str, equation: int = 14) -> pd.DataFrame:
    """One regression's rows, by term."""
    own = (effects["analysis"] == analysis) & (effects["equation"] == equation)
    return effects[own].set_index("term")


def conclude(effects: pd.DataFrame, fits: Mapping[str, Fit]) -> Conclusion:
    """``fits`` are those that the network's regression rests on, by their names in a sentence."""
    own = regression(effects, "network")
    test, p_values = own.loc["foresight"], own["p_one_sided"]
    p = float(test["p_one_sided"])
    for name, fit in fits.items():
        if fit.verdict.status == "not converged":
            headline = f"No conclusion: the fit of {name} did not converge."
            return Conclusion("unreliable", p, headline, fit.verdict.message)

    detail = (
        f"Allowing for skill and carry-over, Block 2's thresholds lie {test['estimate']:.0%} of "
        f"the way from the greedy policy's to EVCL's (95% interval {test['lower']:.0%} to "
        f"{test['upper']:.0%}; one-sided {p_text(p)})."
    )
    if p < LEVEL:
        surely = "strongly" if p < 0.005 else "moderately"
        reason = "Neither the greedy policy nor carry-over of the threshold predicts that."
        return Conclusion("evcl", p, f"The data {surely} favour EVCL.", f"{detail} {reason}")
    if test["upper"] > 1:
        headline = "The data cannot tell EVCL from the greedy policy."
        reason = "That interval holds both. More people or trials would narrow it."
        return Conclusion("no_learning_effect", p, headline, f"{detail} {reason}")
    if p_values["greedy_threshold"] < LEVEL:
        simpler = "The threshold does rise with skill, as the greedy policy predicts."
    elif p_values["final_threshold"] < LEVEL:
        simpler = (
            "Carry-over from Block 1 is enough to explain it, and a greedy policy is not ruled out."
        )
    else:
        simpler = "Nor does skill or the final threshold clearly predict it."
    caution = "An effect of learning inside that interval is not ruled out."
    return Conclusion(
        "no_learning_effect", p, "The data do not favour EVCL.", f"{detail} {simpler} {caution}"
    )
