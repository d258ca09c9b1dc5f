"""Exact, fast models of when mental effort is worth it.

Names load on first use, so ``import effortful`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from effortful import changepoint as changepoint
    from effortful import diffusion as diffusion
    from effortful import figures as figures
    from effortful import learning as learning
    from effortful import planning as planning
    from effortful import studies as studies
    from effortful._jobs import Jobs as Jobs
    from effortful.errors import ConvergenceWarning as ConvergenceWarning
    from effortful.errors import InputError as InputError
    from effortful.errors import MisfitWarning as MisfitWarning
    from effortful.fitting.comparison import compare as compare
    from effortful.fitting.correlation import correlate as correlate
    from effortful.fitting.estimate import fit as fit
    from effortful.fitting.result import Fit as Fit
    from effortful.fitting.result import load as load
    from effortful.learners import LearningModel as LearningModel
    from effortful.models import Parameter as Parameter
    from effortful.models import ResponseModel as ResponseModel
    from effortful.report.fits.fit import write_report as write_report
    from effortful.trials.choices import read_trials as read_trials
    from effortful.trials.inferences import read_inferences as read_inferences
    from effortful.trials.overview import inspect as inspect

_HOMES = {
    "ConvergenceWarning": "errors",
    "Fit": "fitting.result",
    "InputError": "errors",
    "Jobs": "_jobs",
    "LearningModel": "learners",
    "MisfitWarning": "errors",
    "Parameter": "models",
    "ResponseModel": "models",
    "compare": "fitting.comparison",
    "correlate": "fitting.correlation",
    "fit": "fitting.estimate",
    "inspect": "trials.overview",
    "load": "fitting.result",
    "read_inferences": "trials.inferences",
    "read_trials": "trials.choices",
    "write_report": "report.fits.fit",
}
_SUBPACKAGES = ("changepoint", "diffusion", "figures", "learning", "planning", "studies")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"effortful.{name}")
    if name in _HOMES:
        return getattr(import_module(f"effortful.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("effortful")
    raise AttributeError(f"module 'effortful' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_SUBPACKAGES, *_HOMES, "__version__"]
