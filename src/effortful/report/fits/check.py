"""The report of a fit's predictive checks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from effortful._output import write_csv
from effortful.errors import require_one_of
from effortful.fitting.checking.checks import LEAST_TRIALS, Check
from effortful.fitting.result import MISFIT, Fit
from effortful.report.fits import predictions
from effortful.report.fits.estimates import MOST_PANELS
from effortful.report.page import house_style
from effortful.report.sections import Section, write_sections

_QUANTILES = (
    "Quantile-probability plot. Each column is one response in one condition, at its share of "
    "responses, with the 10th, 30th, 50th, 70th and 90th centiles of its RTs. Black marks are "
    f"observed, and crosses span 95% of the simulated values. A column needs {LEAST_TRIALS} "
    "trials."
)
_CURVES = (
    "Learning curves, in tenths of the session or, with a learner, of the block. Points are "
    "observed, and bands hold 95% of the simulated values. A trend that the band does not follow "
    "needs a term in the model."
)


def write_check(
    fit: Fit, posterior: Check, prior: Check, folder: Path, people: Sequence[str] = ()
) -> None:
    """Write ``report.html`` and its tables. ``people`` default to those who fit worst."""
    for name in people:
        require_one_of("A participant to show", name, fit.model.participants)
    tables = {
        "conditions": posterior.conditions(),
        "participants": posterior.participants(),
        "curves": posterior.curves(),
        "participant_curves": posterior.curves(by_participant=True),
    }
    before = {"conditions": prior.conditions(), "curves": prior.curves()}
    before["participants"] = prior.participants()
    if posterior.learning is not None:
        tables["learning"] = posterior.learning
    for prefix, own in (("", tables), ("prior_", before)):
        for name, table in own.items():
            write_csv(table, folder / f"{prefix}{name}.csv")

    banners = [] if fit.verdict.status == "converged" else [("caution", "", str(fit.verdict))]
    banners += [("caution", MISFIT, sign) for sign in fit.misfits]
    with house_style():
        sections = [
            *_pooled(
                "By condition",
                f"The data beside {posterior.replicates} data sets simulated from the posterior, "
                "for the same people and trials.",
                posterior,
                tables,
            ),
            *(_each_person(posterior, tables, people) if len(fit.model.participants) > 1 else ()),
            *_pooled(
                "The priors",
                "The same for data simulated from the priors alone. These bands should be wide "
                "enough to hold any plausible result, and need not be centred on this one.",
                prior,
                before,
            ),
        ]
        write_sections(folder, "Predictive checks", sections, banners)


def _pooled(title: str, text: str, check: Check, tables: dict[str, pd.DataFrame]) -> list[Section]:
    measures = check.measures
    quantiles = predictions.quantile_figure({"": tables["conditions"]}, measures)
    distributions = predictions.distributions_figure(check, "condition")
    return [
        Section(title, text, table=predictions.headline(check)),
        Section("", figure=quantiles, caption=_QUANTILES),
        Section("", "", distributions, predictions.distributions_caption(measures)),
        Section("", figure=predictions.curves_figure(tables["curves"], measures), caption=_CURVES),
        Section("", "", predictions.learning_figure(check.learning), predictions.LEARNING_CAPTION),
    ]


def _each_person(
    check: Check, tables: dict[str, pd.DataFrame], people: Sequence[str]
) -> list[Section]:
    table = tables["participants"]
    counted = table[table["trials"] >= LEAST_TRIALS]
    outside = ~counted["observed"].between(counted["lower"], counted["upper"])
    misses = outside.groupby(table["participant"], sort=False).mean()
    misses = misses.reindex(table["participant"].unique()).sort_values(ascending=False)
    shown = list(dict.fromkeys(people or misses.index[:MOST_PANELS]))
    text = (
        f"Of everyone's observed shares and centiles, {outside.mean():.1%} lie outside their 95% "
        "intervals. A model that fits leaves about 5% outside, or fewer. "
        if len(outside)
        else ""
    ) + ("" if people else "The panels show those with the most outside, worst first.")
    own = {name: table[table["participant"] == name] for name in shown}
    return [
        Section(
            "By person",
            text,
            predictions.agreement_figure(table, check.measures),
            "A point for each person in each condition. A good fit scatters about the diagonal.",
        ),
        Section(
            "",
            "",
            predictions.quantile_figure(own, check.measures),
            "Each person's quantiles, as above.",
        ),
        Section(
            "",
            figure=predictions.distributions_figure(check, "participant", shown),
            caption="Each person's distributions, over all conditions.",
        ),
        Section(
            "",
            figure=predictions.own_curves_figure(
                tables["participant_curves"], check.measures, shown
            ),
            caption="Each person's learning curves, over all conditions.",
        ),
    ]
