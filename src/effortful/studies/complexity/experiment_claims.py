"""The claims of the paper's Fig. 7."""

from collections.abc import Callable, Iterator

from effortful.errors import listing
from effortful.studies.claims import Claim, listed
from effortful.studies.complexity import cards
from effortful.studies.complexity.analysis import LOSS_PER_INACCURACY
from effortful.studies.complexity.result import Analysis
from effortful.studies.complexity.verdicts import ALPHA


def experiment_claims(analysis: Analysis, limit: float) -> list[Claim]:
    """``analysis`` is of a simulated card study, and ``limit`` one of its tolerances."""
    return [*_theory_claims(analysis, limit), *_people_claims(analysis)]


def _theory_claims(analysis: Analysis, limit: float) -> Iterator[Claim]:
    worlds = analysis.conditions.set_index(["volatility", "noise"])["condition"]
    groups = {g: [worlds[w.volatility, w.noise] for w in own] for g, own in cards.GROUPS.items()}
    claims: tuple[tuple[str, str, str, Callable[..., bool]], ...] = (
        ("adaptivity", "noise", "peaks at intermediate noise", lambda a, b, c: b > max(a, c)),
        ("adaptivity", "volatility", "is highest at low volatility", lambda a, b, c: a > max(b, c)),
        ("load", "noise", "is least at low noise", lambda a, b, c: a < min(b, c)),
        ("load", "volatility", "falls as volatility rises", lambda a, b, c: a > b >= c),
    )
    theory = analysis.theory.set_index(["criterion", "tolerance", "measure", "condition"])
    criteria = (("inaccuracy", limit), ("loss", round(limit * LOSS_PER_INACCURACY, 12)))
    for measure, varied, pattern, holds in claims:
        for criterion, tolerance in criteria:
            rows = theory.loc[[(criterion, tolerance, measure, name) for name in groups[varied]]]
            yield Claim(
                f"The efficient strategy's {measure} {pattern}, by {criterion}",
                "Fig. 7",
                f"At a tolerance of {tolerance:g} it is {listed(rows['mean'])}, from low to high "
                f"{varied} ({listing(rows['strategy'])})",
                bool(holds(*rows["mean"])),
            )


def _people_claims(analysis: Analysis) -> Iterator[Claim]:
    for measure, own in analysis.tests[analysis.tests["predicted"]].groupby("measure"):
        passed, beyond = ((own[p] < ALPHA).sum() for p in ("p", "p_corrected"))
        yield Claim(
            f"People's {measure} follows the theory across conditions",
            "Fig. 7B to E",
            f"The card study's data are not available. In a simulated efficient cohort, {passed} "
            f"of {len(own)} tests give p < 0.05, and {beyond} do when corrected for noise",
            None,
        )
