"""The report of a fit, and the folder of files that holds it."""

import os
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from effortful._output import write_csv, write_json
from effortful.fitting.checking.checks import Check, affordable
from effortful.fitting.checking.misses import is_miss
from effortful.fitting.result import MISFIT, Fit
from effortful.fitting.results import verdict
from effortful.fitting.results.contrasts import WHICH_CONTRASTS
from effortful.fitting.results.storage import FORMAT
from effortful.fitting.results.tables import ESTIMATES
from effortful.report.fits import estimates, methods, opening, predictions
from effortful.report.fits.arrangement import if_any
from effortful.report.fits.bounds import bounds
from effortful.report.fits.covariates import covariate
from effortful.report.fits.densities import densities
from effortful.report.fits.repeating import python_call
from effortful.report.gallery import Gallery
from effortful.report.page import write_page

_SIMULATED_TRIALS = 2_000_000


def write_report(fit: Fit, path: str | os.PathLike[str], *, note: str = "") -> None:
    """Write a fit's report as one HTML file that needs no network. ``note`` appears at the top."""
    _write_page(fit, fit.contrasts(), path, Gallery(None), note=note, command="")


def _figures(fit: Fit, check: Check) -> dict[str, Figure | None]:
    of_fit = (
        estimates.conditions,
        covariate,
        bounds,
        densities,
        estimates.participants,
        estimates.chains,
    )
    of_check = (predictions.distributions, predictions.agreement, predictions.learning)
    return {draw.__name__: if_any(draw, fit) for draw in of_fit} | {
        draw.__name__: if_any(draw, check) for draw in of_check
    }


def _write_page(
    fit: Fit, contrasts: pd.DataFrame, path: str | os.PathLike[str], gallery: Gallery, **words: str
) -> None:
    check = fit.check(replicates=affordable(_SIMULATED_TRIALS, fit.model))
    summary, people, checks = fit.summary(), fit.participants(), predictions.headline(check)
    sampled, several = fit.run["method"] == "nuts", people["participant"].nunique() > 1
    write_page(
        "fit.html",
        path,
        **words,
        fit=fit,
        question=opening.question(fit),
        answers=list(opening.answers(fit, contrasts)),
        images={name: gallery.add(own, name) for name, own in _figures(fit, check).items()},
        limits=verdict,
        conditions=natural_units(fit),
        contrasts=readable_contrasts(fit, contrasts),
        which_contrasts=WHICH_CONTRASTS,
        coefficients=_with_diagnostics(summary) if sampled else summary.dropna(axis=1),
        reliability=fit.reliability() if fit.model.people.effects else None,
        doubtful=_with_diagnostics(_worst_rows(people)) if sampled and several else None,
        model=_model_table(fit),
        check=check,
        checks=checks,
        missed=list(is_miss(checks)),
        captions=predictions,
        misfit=MISFIT,
        assumptions=" ".join(methods.assumptions(fit)),
        methods=methods.methods(fit),
        call=python_call(fit),
    )


def write_outputs(fit: Fit, folder: Path, *, note: str = "", command: str = "") -> None:
    """Write the report, its figures, the tables, the posterior and the run's settings.

    ``command`` is the one that made the fit, if any did.
    """
    model, contrasts = fit.model, fit.contrasts()
    _write_page(fit, contrasts, folder / "report.html", Gallery(folder), note=note, command=command)
    tables = {
        "summary": fit.summary(),
        "conditions": fit.conditions(),
        "contrasts": contrasts if len(contrasts) else None,
        "participants": fit.participants(),
        "people": fit.people(),
        "reliability": fit.reliability() if model.people.effects else None,
        "levels": fit.levels() if len(model.groupings) > 1 else None,
        "signals": fit.signals(progress=False) if model.learner else None,
        "priors": fit.priors(),
    }
    for name, table in tables.items():
        if table is not None:
            write_csv(table, folder / f"{name}.csv")
    fit.save(folder / "posterior.nc")
    counts = {"trials": len(model.data), "participants": len(model.participants)}
    run = {
        "format": FORMAT,
        "command": command or None,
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
