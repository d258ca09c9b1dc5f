"""Figures for papers. Each function returns a Matplotlib figure, at a journal's column width.

``labels`` gives new words for old, such as ``{"drift": "Drift rate", "phase 0": "Early"}``. One
that does not apply to a fit raises ``InputError``. What one has no room for is named under it.
"""

from effortful.report.fits.bounds import bounds
from effortful.report.fits.comparison import model_differences, model_shares, pareto_k
from effortful.report.fits.covariates import covariate
from effortful.report.fits.densities import densities
from effortful.report.fits.estimates import chains, conditions, contrasts, participants
from effortful.report.fits.predictions import agreement, curves, distributions, learning
from effortful.report.fits.quantiles import deltas, quantile_probability
from effortful.report.fits.questions import scores_figure as scores
from effortful.report.lettering import relabel
from effortful.report.planning.calibration import ranks_figure as ranks
from effortful.report.planning.model_recovery import confusion_figure as confusion
from effortful.report.planning.power import power_figure as power
from effortful.report.planning.recovery import recovery_figure as recovery

__all__ = [
    "agreement",
    "bounds",
    "chains",
    "conditions",
    "confusion",
    "contrasts",
    "covariate",
    "curves",
    "deltas",
    "densities",
    "distributions",
    "learning",
    "model_differences",
    "model_shares",
    "pareto_k",
    "participants",
    "power",
    "quantile_probability",
    "ranks",
    "recovery",
    "relabel",
    "scores",
]
