"""The whole analysis of a two-block study."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import number, within
from effortful._display import Shown
from effortful._jit import Floats
from effortful._progress import part, stage
from effortful.errors import require_one_of, worded
from effortful.fitting.result import Fit
from effortful.learning.setting import RULES
from effortful.studies.learning.blocks import Blocks, Exclusions, split
from effortful.studies.learning.cohort import PREFIX
from effortful.studies.learning.conclusion import Conclusion, conclude
from effortful.studies.learning.first_block import curve_draws, fit_first_block, has_groups
from effortful.studies.learning.mixed import fit_mixed
from effortful.studies.learning.network import change_in_drift, expectations, fit_network
from effortful.studies.learning.second_block import (
    Regressors,
    regress_decision_time,
    regress_on_policies,
    regress_threshold,
)
from effortful.trials.choices import read_trials
from effortful.trials.source import Source

WINDOW = 25
WINDOWS = (10, 15, 25, 35, 50, 100)


@dataclass(frozen=True)
class Analysis(Shown):
    """The results of ``analyze``. Intervals are 95% intervals.

    In the tables, ``analysis`` is ``network`` for the regression on the learning network's
    thresholds, which decides. Of the two on Block 1's lines, ``default`` carries their uncertainty
    forward, and ``paper`` treats them as known.
    """

    conclusion: Conclusion
    #: Eq. 14 by all three analyses, and Eq. 15 by the two on lines.
    effects: pd.DataFrame
    #: Eq. 15's slope on change in drift, for other lengths of the window.
    windows: pd.DataFrame
    #: Eqs. 16 and 17.
    trends: pd.DataFrame
    #: Block 1's lines, and the network's parameters and thresholds, by coherence group.
    groups: pd.DataFrame
    #: The same by participant, all from the network.
    participants: pd.DataFrame
    #: Block 1 as lines, and Block 2 regressed on them.
    block1: Fit
    block2: Fit
    #: Block 1 as the network, and Block 2 regressed on its thresholds.
    network: Fit
    network_block2: Fit
    blocks: Blocks
    settings: dict[str, Any]

    @property
    def fits(self) -> dict[str, Fit]:
        return {n: getattr(self, n) for n in ("network", "network_block2", "block1", "block2")}

    @property
    def simulated(self) -> bool:
        """Whether the participants are named as the simulator names them."""
        return bool(self.blocks.people.index.str.startswith(PREFIX).all())

    @property
    def notes(self) -> list[str]:
        """What to know about how the data were read and used."""
        return [worded(note) for note in self.blocks.record.notes]

    def _shown(self) -> tuple[str, pd.DataFrame]:
        lines = [worded(str(self.conclusion)), *(f"Note: {note}" for note in self.notes)]
        return "\n".join(lines), self.effects[self.effects["term"] != "Intercept"]


def analyze(
    trials: Source,
    *,
    blocks: tuple[str | int, str | int] = (1, 2),
    baseline: str | int = "baseline",
    window: int = WINDOW,
    exclusions: Exclusions | None = None,
    collapsing: bool = False,
    deadline: float | str | None = None,
    rsi: float = 1.2,
    input_noise: float = 0.1,
    error_penalty: float = 0.3,
    rule: str = "errors",
    method: str = "nuts",
    seed: int | None = None,
    progress: bool | None = None,
) -> Analysis:
    """Test whether thresholds at the start of Block 2 allow for the learning seen in Block 1.

    Args:
        trials: As for ``effortful.fit``, with a ``block`` column. A ``coherence`` column, if there
            is one, gives each person's group in Block 1.
        blocks: The values of ``block`` that mark Block 1 and Block 2.
        baseline: The value that marks the detection task, which need not be there.
        window: How many of Block 2's first trials to analyse.
        collapsing: Whether bounds collapse in Block 2 as well as in Block 1.
        deadline: As for ``effortful.fit``.
        rsi: The task's seconds from a response to the next stimulus, for the learning model.
        input_noise: The learning model's ci, which the data cannot identify.
        error_penalty: The policies' q, unless the trials have a ``reward`` and a ``penalty``.
        rule: When the network's weight moves: ``"errors"`` or ``"hinge"``.
        method: ``"nuts"``, or ``"laplace"`` for a quick answer.
    """
    exclusions = exclusions or Exclusions()
    window = int(within("window", window, 2, 10_000))
    require_one_of("rule", rule, RULES)
    given = {"rsi": rsi, "input_noise": input_noise, "error_penalty": error_penalty}
    learner = {name: number(name, value) for name, value in given.items()} | {"rule": rule}
    seed = secrets.randbits(32) if seed is None else seed
    labels = (str(baseline), str(blocks[0]), str(blocks[1]))
    named = isinstance(deadline, str)
    read = read_trials(trials, {"deadline": str(deadline)} if named else None)
    parts = split(read, labels, exclusions, window)
    options: dict[str, Any] = {
        "collapsing": collapsing,
        "deadline": None if named else deadline,
        "method": method,
        "seed": seed,
    }
    network, network_block2, foresight = estimate_foresight(
        parts, window, learner, progress=progress, **options
    )
    block1, block2, regressors, effects = estimate_effects(
        parts, window, progress=progress, **options
    )
    foresight = foresight.assign(analysis="network", equation=14)[effects.columns]
    effects = pd.concat([foresight, effects], ignore_index=True)

    with stage("Fitting the mixed models", progress):
        windows = _windows(parts, regressors, window, seed)
        trends = _trends(parts, regressors["default"])
    with stage("Running the network", progress):
        groups, people = _groups(block1, network), _participants(network)
    if method == "laplace":
        parts.record.note(
            "The Laplace method overstates learning rates, and its intervals for each person's "
            "network are too narrow. Use --method nuts to report those."
        )
    settings: dict[str, Any] = {"blocks": list(labels[1:]), "baseline": labels[0], "window": window}
    settings |= {"exclusions": vars(exclusions)} | learner | options | {"deadline": deadline}
    conclusion = conclude(effects, {"the network": network, "Block 2": network_block2})
    fits = block1, block2, network, network_block2
    return Analysis(conclusion, effects, windows, trends, groups, people, *fits, parts, settings)


def estimate_foresight(
    parts: Blocks, window: int, learner: Mapping[str, Any], *, collapsing: bool, **options: Any
) -> tuple[Fit, Fit, pd.DataFrame]:
    """The test that decides: the fits of the network and of Block 2, and the latter's effects."""
    with part("Block 1, as the network"):
        network = fit_network(parts, learner, **options)
    with part("Block 2, on the network's thresholds"):
        early = parts.second[parts.second["trial"] <= window]
        block2, effects = regress_on_policies(
            early,
            Regressors.of_network(network),
            parts.record.note,
            collapsing=collapsing,
            **options,
        )
    return network, block2, effects


def estimate_effects(
    parts: Blocks, window: int, *, collapsing: bool, method: str, **options: Any
) -> tuple[Fit, Fit, dict[str, Regressors], pd.DataFrame]:
    """Eqs. 12 to 15 by both analyses: the default's two fits, the regressors, and the effects."""
    with part("Block 1, as lines"):
        block1 = fit_first_block(parts, "all", method=method, **options)
    with part("Block 1, as in the paper"):  # only its posterior means are used, so Laplace will do
        independent = fit_first_block(parts, "none", method="laplace", **options)
    regressors = {"default": Regressors.carried(block1), "paper": Regressors.known(independent)}
    early = parts.second[parts.second["trial"] <= window]
    fits, tables = {}, {}
    for name, own in regressors.items():
        with part("Block 2, on the lines" if name == "default" else "Block 2, as in the paper"):
            fits[name], tables[name, 14] = regress_threshold(
                early, own, collapsing=collapsing, method=method, **options
            )
        tables[name, 15], too_fast = regress_decision_time(early, own, options["seed"])
        if too_fast and name == "default":
            parts.record.note(
                f"Eq. 15 leaves out {too_fast:,} of {len(early):,} trials, with an RT at or below "
                "t0."
            )
    effects = pd.concat(tables, names=["analysis", "equation", None])
    return (
        block1,
        fits["default"],
        regressors,
        effects.reset_index(["analysis", "equation"]).reset_index(drop=True),
    )


def _windows(
    parts: Blocks, regressors: dict[str, Regressors], window: int, seed: int
) -> pd.DataFrame:
    rows = []
    for length in sorted({window, *(w for w in WINDOWS if w <= parts.second["trial"].max())}):
        for name, own in regressors.items():
            table, too_fast = regress_decision_time(
                parts.second[parts.second["trial"] <= length], own, seed
            )
            slope = table.set_index("term").loc["change_in_drift"].to_dict()
            rows.append({"analysis": name, "window": length} | slope | {"at_or_below_t0": too_fast})
    return pd.DataFrame(rows)


def _trends(parts: Blocks, regressors: Regressors) -> pd.DataFrame:
    """Accuracy and decision time over Block 1, against the first coherence group."""
    data = parts.first.dropna(subset="rt").join(parts.people, on="participant")
    design = pd.DataFrame({"Intercept": 1.0, "trial": data["trial"]})
    for level in data["coherence"].cat.categories[1:] if has_groups(parts.people) else []:
        design[f"coherence[{level}]"] = data["coherence"] == level
        design[f"trial:coherence[{level}]"] = design["trial"] * (data["coherence"] == level)
    outcomes = {
        16: data["response"],
        17: data["rt"] - data["participant"].map(regressors.means["t0"]),
    }
    tables = {
        equation: fit_mixed(y, design, data["participant"]).table()
        for equation, y in outcomes.items()
    }
    return (
        pd.concat(tables, names=["equation", None]).reset_index("equation").reset_index(drop=True)
    )


def _groups(block1: Fit, network: Fit) -> pd.DataFrame:
    rows, lines = curve_draws(block1, by_participant=False)
    return _summary(rows, lines | expectations(network, by_participant=False)[1])


def _participants(network: Fit) -> pd.DataFrame:
    rows, draws = expectations(network, by_participant=True)
    return _summary(rows, draws | {"change_in_drift": change_in_drift(network)})


def _summary(rows: pd.DataFrame, draws: dict[str, Floats]) -> pd.DataFrame:
    """Each quantity's median and 95% interval, for each of ``rows``."""
    draws["change_in_threshold"] = draws["final_threshold"] - draws["starting_threshold"]
    parts = []
    for name, values in draws.items():
        middle, lower, upper = np.quantile(values, [0.5, 0.025, 0.975], axis=1)
        parts.append(rows.assign(quantity=name, estimate=middle, lower=lower, upper=upper))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
