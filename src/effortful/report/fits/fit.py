"""The report of a fit, and the folder of files that holds it."""

import os
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from effortful._output import write_csv, write_json
from effortful.errors import listing
from effortful.fitting.checking.checks import affordable
from effortful.fitting.regression.limits import describe_limits
from effortful.fitting.result import MISFIT, Fit
from effortful.fitting.results import verdict
from effortful.fitting.results.storage import FORMAT
from effortful.fitting.results.tables import ESTIMATES
from effortful.report.fits import estimates, predictions
from effortful.report.gallery import Gallery
from effortful.report.page import house_style, write_page

_MOST_ROWS, _MOST_CONTRASTS = 200, 40
_SIMULATED_TRIALS = 2_000_000


def write_report(fit: Fit, path: str | os.PathLike[str], *, note: str = "") -> None:
    """Write a fit's report as one HTML file that needs no network. ``note`` appears at the top."""
    _write_page(fit, path, note, Gallery(None))


def _write_page(fit: Fit, path: str | os.PathLike[str], note: str, gallery: Gallery) -> None:
    conditions, people = (
        estimates.with_units(fit, t) for t in (fit.conditions(), fit.participants())
    )
    check = fit.check(replicates=affordable(_SIMULATED_TRIALS, fit.model))
    sampled = fit.run["method"] == "nuts"
    several = people["participant"].nunique() > 1
    with house_style():
        figures = {
            "conditions": estimates.conditions_figure(conditions),
            "participants": (
                estimates.participants_figure(people, fit.verdict.participants) if several else None
            ),
            "distributions": predictions.distributions_figure(check, "condition"),
            "agreement": predictions.agreement_figure(check.participants(), check.measures),
            "learning": predictions.learning_figure(check.learning),
            "chains": estimates.chains_figure(fit) if sampled else None,
        }
        images = {name: gallery.add(figure, name) for name, figure in figures.items()}

    summary = fit.summary()
    write_page(
        "fit.html",
        path,
        note=note,
        fit=fit,
        images=images,
        limits=verdict,
        conditions=natural_units(fit).head(_MOST_ROWS),
        more_conditions=max(len(conditions) - _MOST_ROWS, 0),
        contrasts=readable_contrasts(fit, fit.contrasts()).head(_MOST_CONTRASTS),
        coefficients=_with_diagnostics(summary) if sampled else summary.dropna(axis=1),
        doubtful=_with_diagnostics(_worst_rows(people)) if sampled and several else None,
        model=_model_table(fit),
        checks=predictions.headline(check),
        distributions=predictions.distributions_caption(check.measures),
        learning=predictions.LEARNING_CAPTION,
        misfit=MISFIT,
        assumptions=_assumptions(fit),
        replicates=check.replicates,
    )


def write_outputs(fit: Fit, folder: Path, *, note: str = "") -> None:
    """Write the report, the tables, the posterior and the run's settings."""
    _write_page(fit, folder / "report.html", note, Gallery(folder))
    write_csv(fit.summary(), folder / "summary.csv")
    write_csv(fit.conditions(), folder / "conditions.csv")
    write_csv(fit.participants(), folder / "participants.csv")
    if len(fit.model.groupings) > 1:
        write_csv(fit.levels(), folder / "levels.csv")
    if fit.model.learner:
        write_csv(fit.signals(progress=False), folder / "signals.csv")
    fit.save(folder / "posterior.nc")
    model = fit.model
    counts = {"trials": len(model.data), "participants": len(model.participants)}
    run = {
        "format": FORMAT,
        "converged": fit.verdict.converged,
        "verdict": asdict(fit.verdict),
        "misfits": fit.misfits,
        **fit.run,
        "model": model.specification.plain(),
        "data": counts | asdict(fit.record),
    }
    write_json(run, folder / "run.json")


def natural_units(fit: Fit) -> pd.DataFrame:
    """The conditions table for reading: with units, and each condition in words."""
    table = estimates.with_units(fit, fit.conditions())
    return table[["parameter"]].assign(condition=estimates.row_labels(table)).join(table[ESTIMATES])


def readable_contrasts(fit: Fit, contrasts: pd.DataFrame) -> pd.DataFrame:
    table = estimates.with_units(fit, contrasts)
    return table if (table["given"] != "").any() else table.drop(columns="given")


def _with_diagnostics(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(
        ess_bulk=table["ess_bulk"].round(), r_hat=table["r_hat"].map("{:.3f}".format)
    )
    return table.rename(columns={"ess_bulk": "ESS", "r_hat": "R-hat"})


def _worst_rows(people: pd.DataFrame) -> pd.DataFrame:
    worst = people.sort_values("r_hat", ascending=False).drop_duplicates("participant").head(5)
    return worst[["participant", "parameter", "ess_bulk", "r_hat"]]


def _model_table(fit: Fit) -> pd.DataFrame:
    specification, parameters = fit.model.specification, fit.model.parameters
    rows = [(name, specification.formulas[name], r.link) for name, r in fit.model.formulas.items()]
    rows += [(name, f"fixed at {value:g}", "") for name, value in specification.fixed.items()]
    table = pd.DataFrame(rows, columns=["parameter", "formula", "link"])
    return table.assign(meaning=[parameters[name].help for name in table["parameter"]])


def _assumptions(fit: Fit) -> str:
    specification, model = fit.model.specification, fit.model
    sentences = describe_limits(specification, model.data)
    if specification.options:
        sentences.append(f"The options are {listing(specification.options, 20)}.")
    if specification.formulas["lapse"] != 0 and specification.lapse_window:
        tail = ", and ever rarer after that" if specification.lapse_tail else ""
        time = f"a time that is uniform up to {specification.lapse_window:.3g} s{tail}"
        sentences.append(f"A lapse is a random response at {time}.")
    others = {"none": "independent", "all": "all correlated, across parameters too"}
    if specification.correlations in others:
        sentences.append(
            f"Each grouping factor's effects are {others[specification.correlations]}."
        )
    return " ".join(sentences)
