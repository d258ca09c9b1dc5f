"""The paper's claims, each with the value that a map of the strategies gives."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import linregress, spearmanr

from effortful.changepoint import (
    STRATEGIES,
    Costs,
    Environment,
    best_complexity,
    compare,
    power_law,
    simplest_adequate,
)
from effortful.studies.claims import Claim, listed
from effortful.studies.complexity.beads import beads_claims
from effortful.studies.complexity.experiment_claims import experiment_claims
from effortful.studies.complexity.result import Analysis

TOLERANCE = 0.1
#: Where the authors fit their power law.
FITTED = {"volatility": slice(0, 0.86), "noise": slice(0.1, None)}
_ADAPTIVE = STRATEGIES.index("delta_mixture")
_LOW, _HIGH = {"volatility": slice(0, 0.2)}, {"volatility": slice(0.6, 1)}


def level(
    maps: xr.Dataset, tolerance: float = TOLERANCE, measure: str = "inaccuracy"
) -> xr.DataArray:
    """The simplest adequate strategy, as its position in ``STRATEGIES``."""
    return xr.apply_ufunc(
        np.vectorize(STRATEGIES.index), simplest_adequate(maps, tolerance, measure)
    )


def check_claims(
    maps: xr.Dataset, study: Analysis | None = None, beads: Analysis | None = None
) -> pd.DataFrame:
    """``maps`` is a ``strategy_map`` of the paper's strategies, over the authors' ranges.

    ``study`` is the analysis of a simulated card study, for the claims of Fig. 7, and ``beads``
    comes from ``analyze_beads``.
    """
    checks = (_returns, _regimes, _boundaries, _redundancy, _reflex, _low_noise, _experiments)
    claims = [claim for check in checks for claim in check(maps)]
    claims += experiment_claims(study, TOLERANCE) if study else []
    return pd.DataFrame(claims + (beads_claims(beads) if beads else []))


def _returns(maps: xr.Dataset) -> Iterator[Claim]:
    law = power_law(maps.sel(FITTED))
    falling, fit = (
        float((law["b"] > 0).sum() / law["b"].count()),
        law["r_squared"].median(["volatility", "noise"]),
    )
    yield Claim(
        "Complexity has diminishing returns",
        "Fig. 4",
        f"The exponent b is positive in {falling:.0%} of fitted cells, with median "
        f"{float(law['b'].median()):.2f}",
        falling > 0.95,
    )
    poor = float((law["r_squared"] < 0.5).mean())
    yield Claim(
        "Inaccuracy is roughly a power law of complexity",
        "Fig. 4B to D",
        f"Median R² is {listed(fit.values)} (estimation, prediction). It is under 0.5 in "
        f"{poor:.0%} of cells",
        bool((fit > 0.5).all()),
    )


def _regimes(maps: xr.Dataset) -> Iterator[Claim]:
    for name, source, needed in (
        ("simplest adequate strategy", "Fig. 5", level(maps)),
        ("best complexity", "Fig. 6", best_complexity(maps.sel(FITTED))),
    ):
        for problem in maps["problem"].values:
            low = needed.sel(problem=problem).sel(_LOW)
            peaked = low.max("noise") > low.isel(noise=[0, -1]).max("noise")
            computed = (
                f"It peaks between the least and greatest noise at {int(peaked.sum())} of "
                f"{peaked.size} volatilities up to 0.2. The median peak is at "
                f"R = {float(low.idxmax('noise').median()):g}"
            )
            if not peaked.any():
                computed += (
                    ". Inaccuracy does not fall as noise vanishes: see the claim on very low noise"
                )
            yield Claim(
                f"For {problem} at low volatility, the {name} is an inverted U in noise",
                source,
                computed,
                bool(peaked.mean() > 0.5),
            )
    needed = level(maps)
    adaptive = (needed >= _ADAPTIVE).mean(["volatility", "noise"])
    yield Claim(
        "Simple strategies are usually adequate",
        "Fig. 5",
        f"Adaptive ones are needed in {', '.join(f'{share:.0%}' for share in adaptive.values)} of "
        "cells (estimation, prediction)",
        bool((adaptive < 0.25).all()),
    )
    most = STRATEGIES[int(needed.sel(problem="prediction").sel(_HIGH).max())]
    yield Claim(
        "At high volatility, prediction needs no memory",
        "Fig. 5A",
        f"From h = 0.6 the most that is needed is {most}",
        STRATEGIES.index(most) <= STRATEGIES.index("memoryless"),
    )
    gap = needed.sel(problem="estimation") - needed.sel(problem="prediction")
    more, less = float((gap > 0).mean()), float((gap < 0).mean())
    yield Claim(
        "Estimation needs more complexity than prediction",
        "Fig. 5",
        f"It needs more in {more:.0%} of cells, and less in {less:.1%}",
        more > 10 * less,
    )


def _boundaries(maps: xr.Dataset) -> Iterator[Claim]:
    needed = level(maps)
    edge = maps["noise"].where(needed == STRATEGIES.index("prior")).min("noise")
    for problem in maps["problem"].values:
        curve = edge.sel(problem=problem).where(lambda noise: noise > 0, drop=True)
        law = linregress(np.log(curve["volatility"]), np.log(curve))
        yield Claim(
            f"For {problem}, the prior takes over from memoryless along a rough power law, at "
            "lower noise as volatility rises",
            "Discussion",
            f"It is adequate above R = {np.exp(law.intercept):.2g}·h^{law.slope:.2f} (R² "
            f"{law.rvalue**2:.2f})",
            bool(law.slope < 0 and law.rvalue**2 > 0.8),
        )
    gap = (edge.sel(problem="estimation") - edge.sel(problem="prediction")).dropna("volatility")
    yield Claim(
        "That boundary is at lower noise for prediction",
        "Discussion",
        f"It is lower at {int((gap > 0).sum())} of the {gap.size} volatilities where both are on "
        "the map",
        bool((gap > 0).all()),
    )
    errors = (
        maps["error"]
        .sel(problem="estimation")
        .sel(volatility=slice(0, 0.3), noise=slice(0.1, None))
    )
    flat = errors.sel(strategy="sliding_window") < errors.sel(strategy="delta_rule")
    wins = flat.mean("volatility")
    chosen = {name: needed == STRATEGIES.index(name) for name in ("sliding_window", "delta_rule")}
    window, delta = (
        float(maps["noise"].where(c.sel(problem="prediction")).median()) for c in chosen.values()
    )
    yield Claim(
        "Flat weighting is more useful at high noise, and exponential weighting at moderate "
        "noise, especially for prediction",
        "Discussion",
        "Up to h = 0.3, the window's error is below the delta rule's in "
        f"{float(wins.sel(noise=slice(0, 1)).mean()):.0%} of cells with R up to 1, and "
        f"{float(wins.sel(noise=slice(3, None)).mean()):.0%} from R = 3. For prediction, the "
        f"window is the simplest adequate at a median R of {window:g}, and the delta rule at "
        f"{delta:g}. For estimation the delta rule is so in "
        f"{int(chosen['delta_rule'].sel(problem='estimation').sum())} cells",
        window > delta,
    )


def _redundancy(maps: xr.Dataset) -> Iterator[Claim]:
    for mixture in maps["mixture"].values:
        own = maps.sel(mixture=mixture).sel(noise=slice(0.1, None))
        values = own["redundancy"]
        middle = float(values.sel(_LOW).sel(noise=slice(0.3, 2)).median())
        others = [
            float(part.median())
            for part in (values.sel(_LOW).sel(noise=slice(4, None)), values.sel(_HIGH))
        ]
        yield Claim(
            f"The {mixture} is least redundant at low volatility and moderate noise",
            "Fig. 3B",
            f"Median redundancy is {middle:.2f} there, against {listed(others)} at high noise and "
            "at high volatility",
            middle < min(others),
        )
        finite = np.isfinite(values.values)
        rank = spearmanr(values.values[finite], own["alignment"].values[finite]).statistic
        yield Claim(
            f"Where the {mixture} is redundant, its weak direction points to the single unit",
            "Fig. 3C, D",
            f"Redundancy and alignment have rank correlation {rank:+.2f}",
            bool(rank > 0.3),
        )


def _reflex(maps: xr.Dataset) -> Iterator[Claim]:
    usual = Costs().reflex
    dearer = maps.assign(complexity=maps["complexity"] + 9 * usual)
    same = float((level(dearer) == level(maps)).mean())
    yield Claim(
        "The simplest adequate strategy does not depend on the reflexive cost",
        "Methods",
        f"With ten times that cost it is the same in {same:.0%} of cells",
        same == 1,
    )
    before, after = (
        best_complexity(maps.sel(FITTED)) - usual,
        best_complexity(dearer.sel(FITTED)) - 10 * usual,
    )
    change = float(abs(after / before - 1).median())
    yield Claim(
        "The best reflective cost does not depend on the reflexive cost",
        "Fig. 6",
        f"With ten times that cost it changes by {change:.0%} in the median. A shift in "
        "complexity is not a shift in its logarithm, so refitting gives another power law",
        change < 0.05,
    )


def _low_noise(maps: xr.Dataset) -> Iterator[Claim]:
    volatilities = (0.02, 0.1, 0.5, 0.9)
    rows = pd.DataFrame(
        [
            compare(Environment(h, 0.01), seed=maps.attrs["seed"]).loc["evidence"]
            for h in volatilities
        ]
    )
    where = f"at R = 0.01 and h = {listed(volatilities)}"
    yield Claim(
        "At very low noise, evidence alone estimates well at any volatility (by inaccuracy)",
        "Fig. 5B",
        f"Its inaccuracy is {listed(rows['inaccuracy'])} {where}. The ideal error shrinks with "
        "the noise too, so as R goes to 0 the inaccuracy tends to (1 - h)/(-h·ln h) - 1. It is 0 "
        "only at R = 0",
        bool((rows["inaccuracy"] <= TOLERANCE).all()),
    )
    yield Claim(
        "The same, by absolute loss",
        "Fig. 5B",
        f"Its loss is {listed(rows['loss'])} {where}",
        bool((rows["loss"] <= 0.01).all()),
    )


def _experiments(maps: xr.Dataset) -> Iterator[Claim]:
    """The paper takes people's tolerance to lie between 2% and 10%."""
    for study, problem, settings in (
        ("Wilson et al. (2013)", "prediction", [(0.1, 0.1)]),
        ("Nassar et al. (2010)", "prediction", [(0.04, 0.06), (0.04, 0.4)]),
        ("Nassar et al. (2010)", "estimation", [(0.04, 0.06), (0.04, 0.4)]),
        ("Krugel et al. (2009)", "prediction", [(0.008, 0.2), (0.08, 0.2)]),
    ):
        tables = [
            compare(Environment(h, noise), problem, seed=maps.attrs["seed"])
            for h, noise in settings
        ]
        fixed = [table["inaccuracy"].iloc[:_ADAPTIVE].min() for table in tables]
        found = "; ".join(
            f"at h = {h:g}, R = {noise:g}, below a tolerance of {least:.1%} "
            f"({simplest_adequate(table, 0.02)} at 2%)"
            for (h, noise), least, table in zip(settings, fixed, tables, strict=True)
        )
        yield Claim(
            f"The task of {study} calls for adaptive {problem}, at some tolerance from 2% to 10%",
            "Discussion",
            f"Adaptivity is needed {found}",
            bool(min(fixed) > 0.02),
        )
