"""What each condition's tables come to, in words."""

from typing import TYPE_CHECKING

import pandas as pd

from effortful.errors import listing
from effortful.studies.claims import p_text

if TYPE_CHECKING:
    from effortful.studies.complexity.result import Analysis

ALPHA = 0.05
ADAPTIVE, FIXED, UNCLEAR = "adaptive", "no sign of adapting", "cannot tell"


def finding(analysis: "Analysis", name: str) -> tuple[str, str]:
    """A headline and its grounds."""
    verdict, grounds = _by_kernels(_of(analysis.summary, name), analysis.chooses)
    measured = _of(analysis.summary, name)
    count = measured["people"].iloc[0] if len(measured) else 0
    everyone = _of(analysis.conditions, name)["people"].item()
    if len(shares := _of(analysis.shares, name)):
        top = shares[shares["share"] == shares["share"].max()]
        lead = "The commonest strategy is" if len(top) == 1 else "The commonest strategies tie:"
        grounds += f" {lead} {listing(top['strategy'])} ({top['share'].iloc[0]:.0%})."
    size = f"n = {count}" + f" of {everyone}" * bool(count < everyone)
    return f"{'Everyone' if name == 'all' else name}: {verdict} ({size}).", grounds


def _by_kernels(summary: pd.DataFrame, chooses: bool) -> tuple[str, str]:
    """People show no sign of adapting only if half the ideal observer's reset is ruled out."""
    if summary.empty:
        return UNCLEAR, "Nobody's kernels could be measured."
    spread, reset = (summary.set_index("measure").loc[m] for m in ("adaptivity", "reset"))
    grounds = (
        f"In the kernels (n = {reset['people']}), adaptivity is {spread['mean']:.2f} against a "
        f"floor of {spread['floor']:.2f} ({p_text(spread['p'])}), and reset {reset['mean']:z.2f} "
        f"against {reset['floor']:z.2f} ({p_text(reset['p'])})."
    )
    if min(spread["p"], reset["p"]) < ALPHA / 2:  # either may show it, so each gets half
        return ADAPTIVE, grounds
    if chooses:
        return UNCLEAR, f"{grounds} Even an ideal observer's choices do not pass these floors."
    if max(reset["upper"] - reset["floor"], 0) < reset["ideal"] / 2 - 1e-9:
        return FIXED, grounds
    return UNCLEAR, f"{grounds} They cannot rule out half the ideal reset of {reset['ideal']:z.2f}."


def _of(table: pd.DataFrame, condition: str) -> pd.DataFrame:
    return table[table["condition"] == condition] if len(table) else table
