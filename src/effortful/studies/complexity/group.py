"""From people's measures to means by condition, and the paper's tests."""

import itertools
import math
from collections.abc import Mapping, Sequence

import pandas as pd
from scipy import stats

from effortful.changepoint import BinaryEnvironment, World

#: The paper's measures, which it divides by each person's maximum.
NORMALISED = ("adaptivity", "load")
TEST_COLUMNS = [
    "measure",
    "higher",
    "lower",
    "predicted",
    "people",
    "difference",
    "t",
    "p",
    "p_corrected",
]
_MODERATE_NOISE, _LOW_VOLATILITY = 0.8, 0.2
MIDDLING_RELIABILITY = 0.7, 0.92


def normalise(table: pd.DataFrame, met: pd.Series, by: Sequence[str] = ()) -> pd.DataFrame:
    """Add each ``value`` over that person's maximum. ``met`` counts each person's conditions.

    It is missing for anyone with one condition, a condition unmeasured, or a maximum of 0.
    """
    values = table.groupby([*by, "participant", "measure"], sort=False)["value"]
    most, count = values.transform("max"), values.transform("size")
    whole = (count > 1) & (count == table["participant"].map(met)) & (most > 0)
    return table.assign(
        normalised=table["value"] / most.where(whole & table["measure"].isin(NORMALISED))
    )


def means(table: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Means over people, with their standard errors."""
    return (
        table.groupby([*by, "measure", "condition"], sort=False)
        .agg(
            people=("value", "size"),
            mean=("value", "mean"),
            se=("value", "sem"),
            normalised_people=("normalised", "count"),
            normalised=("normalised", "mean"),
            normalised_se=("normalised", "sem"),
        )
        .reset_index()
    )


def summarise(measures: pd.DataFrame) -> pd.DataFrame:
    """The means, and a one-sided t-test of passing the floor.

    ``lower`` and ``upper`` are the mean's 95% t interval in that paired test, so ``lower`` clears
    the floor just when p < 0.025. One person alone has a simulated p and a bootstrap interval.
    """
    rows = []
    for _, own in measures.groupby(["measure", "condition"], sort=False):
        excess, error = own["value"] - own["floor"], math.sqrt((own["se"] ** 2).sum()) / len(own)
        p, reach = own["p"].iloc[0], stats.norm.ppf(0.975) * error
        if len(own) > 1:
            p, reach = one_sided_t(excess)[1], t_reach(excess)
        rows.append(
            {"lower": own["value"].mean() - reach, "upper": own["value"].mean() + reach}
            | {"bootstrap_se": error, "floor": own["floor"].mean(), "p": p}
            | {"share_above_floor": (own["p"] < 0.05).mean()}
            | dict(own[["corrected", "noiseless", "ideal"]].mean())
        )
    return pd.concat([means(measures), pd.DataFrame(rows)], axis=1)


def t_reach(values: pd.Series) -> float:
    """Half the width of a 95% t interval for the mean."""
    return float(stats.t.ppf(0.975, values.count() - 1) * values.sem())


def one_sided_t(differences: pd.Series) -> tuple[float, float]:
    """t, and the one-sided p-value for a mean above zero."""
    mean, se = differences.mean(), differences.sem()
    t = mean / se if se > 1e-12 else math.copysign(math.inf, mean) if abs(mean) > 1e-9 else 0.0
    return t, float(stats.t.sf(t, len(differences) - 1))


def predicts_more(measure: str, a: World, b: World) -> bool:
    """Whether the paper predicts more of a measure in ``a``, where only one thing differs.

    Both fall as volatility rises, though adaptivity only from a low one. Both rise with noise up
    to a moderate level, and adaptivity then falls again. With two jars, both peak at a
    middling reliability.
    """
    same_noise = math.isclose(a.noise, b.noise, rel_tol=0.2)
    if same_noise == math.isclose(a.volatility, b.volatility, rel_tol=0.2):
        return False
    if not same_noise and isinstance(a, BinaryEnvironment) and isinstance(b, BinaryEnvironment):
        return is_middling(a) and not is_middling(b)
    if same_noise:
        return a.volatility < b.volatility and (
            measure == "load" or a.volatility <= _LOW_VOLATILITY
        )
    if measure == "load":
        return b.noise < min(a.noise, _MODERATE_NOISE / 1.25)
    rising = b.noise < a.noise <= _MODERATE_NOISE * 1.25
    return rising or _MODERATE_NOISE / 1.25 <= a.noise < b.noise


def is_middling(world: BinaryEnvironment) -> bool:
    return MIDDLING_RELIABILITY[0] <= world.reliability <= MIDDLING_RELIABILITY[1]


def compare_conditions(measures: pd.DataFrame, worlds: Mapping[str, World]) -> pd.DataFrame:
    """Paired t-tests of the normalised measures: one-sided where ``predicted``, else two-sided.

    ``p_corrected`` tests the values less what noise adds to them, which differs by condition.
    """
    rows = []
    for measure in NORMALISED:
        own = measures[measures["measure"] == measure].dropna(subset="normalised")
        own = own.set_index(["condition", "participant"])
        present = [name for name in worlds if name in own.index.get_level_values(0)]
        for a, b in itertools.combinations(present, 2):
            if predicts_more(measure, worlds[b], worlds[a]):
                a, b = b, a
            predicted = predicts_more(measure, worlds[a], worlds[b])
            columns = ["normalised", "corrected"]
            paired = (own.loc[a, columns] - own.loc[b, columns]).dropna()
            if len(paired) > 1:
                (t, p), (_, corrected) = (one_sided_t(paired[column]) for column in columns)
                ps = [q if predicted else 2 * min(q, 1 - q) for q in (p, corrected)]
                mean = paired["normalised"].mean()
                rows.append([measure, a, b, predicted, len(paired), mean, t, *ps])
    return pd.DataFrame(rows, columns=TEST_COLUMNS)
