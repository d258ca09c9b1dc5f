"""What each condition's tables come to, in words."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd
from scipy import stats

from effortful._preference import is_clear
from effortful.errors import listing
from effortful.fitting.comparison import EXCEEDANCE, LEAST_PEOPLE
from effortful.studies.claims import p_text
from effortful.studies.complexity.rivals import kind_of

if TYPE_CHECKING:
    from effortful.studies.complexity.result import Analysis

ALPHA = 0.05
#: Strategies tie unless the data are 20 times as probable under one of them.
TIE = math.log(20)
ADAPTIVE, PROBABLY, FIXED, UNCLEAR = VERDICTS = (
    "adaptive",
    "probably adaptive",
    "no sign of adapting",
    "cannot tell",
)
_FAR = 2.0  # the ratio of a belief to the truth. For a chance, that of their odds.


def finding(analysis: "Analysis", name: str) -> tuple[str, str]:
    """A headline and its grounds."""
    summary, shares = _of(analysis.summary, name), _of(analysis.shares, name)
    counts = [table["people"].iloc[0] for table in (shares, summary) if len(table)] or [0]
    everyone = _of(analysis.conditions, name)["people"].item()
    size = f"n = {counts[0]}" + f" of {everyone}" * bool(counts[0] < everyone)
    word, grounds = verdict(analysis, name)
    if len(shares):
        grounds += [*_ranking(shares), *_far_beliefs(shares, _of(analysis.parameters, name))]
    return f"{'Everyone' if name == 'all' else name}: {word} ({size}).", " ".join(grounds)


def verdict(analysis: "Analysis", name: str) -> tuple[str, list[str]]:
    """One of the ``VERDICTS``, and why. The fits decide if they set adaptive against fixed."""
    by_kernels, kernels = _by_kernels(_of(analysis.summary, name), analysis.chooses)
    gains, shares = _of(analysis.gains, name), _of(analysis.shares, name)
    if gains.empty or "adapting" not in set(gains["step"]):
        return by_kernels, [kernels]
    row = gains.set_index("step").loc["adapting"]
    way = "better" if row["gain"] >= 0 else "worse"
    fits = (
        f"Adaptive strategies predict {way} than fixed ones, by {abs(row['gain']):,.1f} in log "
        f"likelihood (SE {row['se']:,.1f}), and better for {row['people_better']} of "
        f"{row['people']}."
    )
    gain, grounds = row["gain"], [fits, kernels]
    if gain > TIE and (clear(gain, row["se"], row["people"]) or by_kernels == ADAPTIVE):
        return ADAPTIVE, grounds
    if gain > max(TIE, row["se"]):
        return PROBABLY, grounds
    if by_kernels == ADAPTIVE:
        return UNCLEAR, [*grounds, "So the fits and the kernels disagree."]
    fixed = gain <= TIE and (by_kernels == FIXED or _ideal_is_beaten(shares))
    return FIXED if fixed and not _adaptive_wins(shares) else UNCLEAR, grounds


def _ideal_is_beaten(shares: pd.DataFrame) -> bool:
    """Mixtures can act as one fixed unit, so only the ideal observer can clearly lose."""
    ideal = shares[shares["strategy"].map(kind_of).isin(["bayes", "two_state"])]
    behind = clear(-ideal["difference"], ideal["difference_se"], shares["people"].iloc[0])
    return bool(len(ideal) and behind.all())


def _adaptive_wins(shares: pd.DataFrame) -> bool:
    adaptive = shares["family"] == "adaptive"
    commonest = shares["protected_exceedance"] > EXCEEDANCE
    return bool(adaptive[shares["difference"] > -TIE].all() or adaptive[commonest].any())


def clear(lead: pd.Series, error: pd.Series, people: int) -> pd.Series:
    """A standard error over people is widened to that of a t interval."""
    widening = stats.t.ppf(0.975, people - 1) / 1.96 if people >= LEAST_PEOPLE else 1.0
    return is_clear(lead, widening * error)


def _by_kernels(summary: pd.DataFrame, chooses: bool) -> tuple[str, str]:
    """People show no sign of adapting only if half the ideal observer's reset is ruled out."""
    if summary.empty:
        return UNCLEAR, "Nobody's kernels could be measured."
    spread, reset = (summary.set_index("measure").loc[m] for m in ("adaptivity", "reset"))
    grounds = (
        f"In the kernels (n = {reset['people']}), adaptivity is {spread['mean']:.2f} against a "
        f"floor of {spread['floor']:.2f} ({p_text(spread['p'])}), and reset {reset['mean']:z.2f} "
        f"against {reset['floor']:z.2f} ({p_text(reset['p'])})"
    )
    if min(spread["p"], reset["p"]) < ALPHA / 2:  # either may show it, so each gets half
        return ADAPTIVE, f"{grounds}."
    if chooses:
        return UNCLEAR, f"{grounds}; an ideal observer's choices would not pass either."
    if max(reset["upper"] - reset["floor"], 0) < reset["ideal"] / 2 - 1e-9:
        return FIXED, f"{grounds}."
    return UNCLEAR, f"{grounds}; an ideal observer's reset is {reset['ideal']:z.2f}."


def tied(shares: pd.DataFrame) -> list[str]:
    """The strategies that predict best, in order."""
    best = shares[shares["difference"] > -TIE]
    return list(best.sort_values("difference", ascending=False)["strategy"])


def _ranking(shares: pd.DataFrame) -> Iterator[str]:
    best, others = tied(shares), shares[shares["difference"] <= -TIE]
    near = others[~clear(-others["difference"], others["difference_se"], shares["people"].iloc[0])]
    lead = f"{best[0]} predicts best" if len(best) == 1 else f"{listing(best)} tie for best"
    yield f"Among the strategies, {lead}" + (
        f", with {listing(near['strategy'])} not clearly behind." if len(near) else "."
    )
    if shares["people"].iloc[0] > 1:
        yield _commonest(shares)
    if failed := list(shares.loc[shares["status"] == "not converged", "strategy"]):
        yield f"No fit converged for {listing(failed)}, whose scores are therefore rough."
        if best[0] in failed and len(failed) < len(shares):
            yield f"Of the others, {leader(shares)} is ahead."


def leader(shares: pd.DataFrame) -> str:
    """The strategy that predicts best, of those whose parameters can be relied on if any can."""
    sound = shares[shares["status"] != "not converged"]
    return str((sound if len(sound) else shares).set_index("strategy")["difference"].idxmax())


def _commonest(shares: pd.DataFrame) -> str:
    most = shares[shares["likeliest_for"] == shares["likeliest_for"].max()]
    top = most.iloc[0]
    count = f"the likeliest for {top['likeliest_for']} of {top['people']} people"
    if len(most) > 1:
        return f"Each of {listing(most['strategy'])} is {count}."
    sure = "and is" if top["protected_exceedance"] > EXCEEDANCE else "but is not"
    return f"{top['strategy']} is {count}, {sure} clearly the commonest."


def _far_beliefs(shares: pd.DataFrame, parameters: pd.DataFrame) -> Iterator[str]:
    """A winner whose beliefs are far from the truth describes people, but not as ideal."""
    commonest = shares.loc[shares["protected_exceedance"] > EXCEEDANCE, "strategy"]
    winners = parameters[parameters["strategy"].isin([leader(shares), *commonest])]
    for name, own in winners.dropna(subset="world").groupby("strategy", sort=False):
        far = [
            f"a believed {row.parameter} of {row.mean:.2g} ({row.lower:.2g} to {row.upper:.2g}) "
            f"against {row.world:.2g}"
            for row in own.itertuples()
            if not row.lower <= row.world <= row.upper
            and is_far(row.parameter, row.mean, row.world)
        ]
        if far:
            yield f"As fitted, {name} is far from the world, with {', and '.join(far)}."


def is_far(parameter: str, believed: float, true: float) -> bool:
    if parameter in ("volatility", "reliability"):
        believed, true = believed * (1 - true), true * (1 - believed)
    return parameter != "source_mean" and max(believed, true) > _FAR * min(believed, true)


def _of(table: pd.DataFrame, condition: str) -> pd.DataFrame:
    return table[table["condition"] == condition] if len(table) else table
