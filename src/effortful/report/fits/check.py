"""The report of a fit's predictive checks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from effortful._output import write_csv
from effortful.errors import listing, require_one_of
from effortful.fitting.checking.checks import Check
from effortful.fitting.checking.misfit import MISSED
from effortful.fitting.checking.misses import QUANTILE_MISS, SHARE_MISS, is_miss
from effortful.fitting.result import MISFIT, Fit
from effortful.report.fits import predictions, quantiles
from effortful.report.fits.arrangement import NothingToDraw, if_any
from effortful.report.fits.opening import description
from effortful.report.sections import Section, write_sections

_MOST_PEOPLE = 6
_TONES = {"fits": "good", "misses widely": "bad"}
_CURVES = (
    "Learning curves, in tenths of the session or, with a learner, of the block. Points are "
    "observed, and bands hold 95% of the simulated values. A trend that the band does not follow "
    "needs a term in the model."
)
_MISSES = (
    "Each observed value that lies outside the 95% interval of the simulated ones. A miss is wide, "
    f"and shaded, if a share is {SHARE_MISS:g} beyond its interval or a centile "
    f"{QUANTILE_MISS:.0%} beyond, with 50 trials or more. With enough trials, any model has slight "
    "misses."
)


def question(fit: Fit, name: str, check: Check) -> str:
    """What a check asks, in sentences."""
    levels = check.levels["condition"]
    split = f" in {len(levels)} conditions of {listing(levels)}" if len(levels.columns) else ""
    pooled = f" They are pooled over {listing(check.pooled)}." if check.pooled else ""
    return (
        f"Does {name} reproduce its data? It is {description(fit)}. The data are compared{split} "
        f"with {check.replicates} sets simulated from it, for the same people and trials.{pooled}"
    )


def write_check(
    fit: Fit, name: str, posterior: Check, prior: Check, folder: Path, people: Sequence[str] = ()
) -> None:
    """Write ``report.html``, its figures and its tables. ``people`` default to the worst fitted."""
    for person in people:
        require_one_of("A participant to show", person, fit.model.participants)
    for prefix, check in (("", posterior), ("prior_", prior)):
        write_csv(check.conditions(), folder / f"{prefix}conditions.csv")
        write_csv(check.participants(), folder / f"{prefix}participants.csv")
        write_csv(check.curves(), folder / f"{prefix}curves.csv")
    write_csv(posterior.curves(by_participant=True), folder / "participant_curves.csv")
    if posterior.learning is not None:
        write_csv(posterior.learning, folder / "learning.csv")
    if posterior.has_deltas:
        write_csv(posterior.deltas(), folder / "deltas.csv")

    verdict = posterior.verdict
    banners = [(_TONES.get(verdict.status, "caution"), verdict.headline, verdict.message)]
    banners += [] if fit.verdict.status == "converged" else [("caution", "", str(fit.verdict))]
    banners += [("caution", MISFIT, sign) for sign in fit.misfits if not sign.startswith(MISSED)]
    sections = [
        *_by_condition(posterior),
        *(_by_person(posterior, people) if len(fit.model.participants) > 1 else ()),
        Section(
            "The priors",
            "The same for data simulated from the priors alone. These bands should be wide "
            "enough to hold any plausible result, and need not be centred on this one.",
            table=predictions.headline(prior).drop(columns="miss"),
        ),
        *_pooled(prior, "prior_"),
    ]
    asked = question(fit, name, posterior)
    write_sections(folder, f"Predictive checks of {name}", sections, banners, asked)


def _by_condition(check: Check) -> list[Section]:
    main, missed = predictions.headline(check), predictions.headline(check, misses=True)
    wide = list(missed["miss"] == "wide")
    return [
        Section(
            "By condition",
            "In the table, shaded rows lie outside their 95% intervals. conditions.csv has more.",
            if_any(quantiles.quantile_probability, check),
            quantiles.QUANTILES_CAPTION,
            main,
            "quantile_probability",
            marked=list(is_miss(main)),
        ),
        *([_deltas(check)] if check.has_deltas else []),
        *_pooled(check, ""),
        *([Section("Misses", _MISSES, table=missed, marked=wide)] if len(missed) else []),
    ]


def _deltas(check: Check) -> Section:
    try:
        return Section("", "", quantiles.deltas(check), quantiles.DELTAS_CAPTION, file="deltas")
    except NothingToDraw as reason:
        return Section("", f"There is no delta plot. {reason}")


def _pooled(check: Check, prefix: str) -> list[Section]:
    captions = {
        predictions.distributions: predictions.distributions_caption(check.measures),
        predictions.curves: _CURVES,
        predictions.learning: predictions.LEARNING_CAPTION,
    }
    return [
        Section("", "", if_any(draw, check), caption, file=prefix + draw.__name__)
        for draw, caption in captions.items()
    ]


def _by_person(check: Check, people: Sequence[str]) -> list[Section]:
    ranking = _ranking(check.participants())
    shown = list(dict.fromkeys(people or ranking["participant"][:_MOST_PEOPLE]))
    judged, outside = ranking["values"].sum(), ranking["outside"].sum()
    text = (
        f"Of everyone's observed shares and centiles, {outside / judged:.1%} lie outside their 95% "
        "intervals. A model that fits leaves about 5% outside, or fewer. "
        if judged
        else ""
    )
    if len(shown) < len(ranking):
        which = "that were asked for" if people else "with the most outside, worst first"
        text += (
            f"The last figures show the {len(shown)} of {len(ranking):,} people {which}. "
            "--participant NAME shows others, and participants.csv has everyone."
        )
    captions = {
        quantiles.quantile_probability: "Each person's quantiles, as above.",
        predictions.distributions: "Each person's distributions, over all conditions.",
        predictions.curves: "Each person's learning curves, over all conditions.",
    }
    agreement = predictions.agreement(check)
    return [
        Section("By person", text, agreement, predictions.AGREEMENT_CAPTION, ranking, "agreement"),
        *(
            Section(
                "",
                "",
                if_any(draw, check, participants=shown),
                caption,
                file=f"participant_{draw.__name__}",
            )
            for draw, caption in captions.items()
        ),
    ]


def _ranking(table: pd.DataFrame) -> pd.DataFrame:
    """Each person's judged values, and how many are outside their intervals, worst first."""
    counts = pd.DataFrame({"values": table["miss"] != "unjudged", "outside": is_miss(table)})
    counts = counts.groupby(table["participant"], sort=False).sum()
    counts["share"] = counts["outside"] / counts["values"]
    return counts.sort_values("share", ascending=False, kind="stable").reset_index()
