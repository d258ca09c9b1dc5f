"""Fitting a hierarchical model, from trials to a result."""

import platform
import secrets
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from effortful._checks import whole
from effortful._jobs.identity import versions
from effortful._jobs.places import usable_cores
from effortful._progress import say, stage
from effortful.errors import ConvergenceWarning, InputError, MisfitWarning, require_one_of, worded
from effortful.fitting.regression.history import meet
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.preparation import prepare
from effortful.fitting.regression.priors import Priors, build_priors
from effortful.fitting.regression.specification import specify
from effortful.fitting.result import MISFIT, Fit
from effortful.fitting.results.storage import build_tree
from effortful.fitting.sampling.posterior import Posterior
from effortful.learners import LearningModel
from effortful.models import ResponseModel, is_built_in, named
from effortful.models.agreement import check_agreement
from effortful.trials.record import Record
from effortful.trials.source import Source

METHODS = ("nuts", "laplace")
MAX_STORED_VALUES = 500_000_000  # 4 GB of draws

_FIRST_TRY = {"draws": 1000, "tune": 200, "target_accept": 0.8}
_ON_RIDGES = {"target_accept": 0.9}  # a ridge's sides are steep in places
_SECOND_TRY = {"draws": 2000, "tune": 400, "target_accept": 0.95}
_LAPLACE_DRAWS = 2000
_TRIALS_FOR_THREADS = 2000  # with fewer, threads spend longer waiting for the GIL than computing
_COUNTS = {
    "chains": (2, 1000),
    "draws": (10, 10**10),
    "tune": (10, 1_000_000),
    "cores": (1, 100_000),
    "seed": (0, 2**63 - 1),
}


def fit(
    trials: Source,
    *,
    model: str | ResponseModel = "diffusion",
    learner: str | LearningModel | None = None,
    links: Mapping[str, str] | None = None,
    priors: Mapping[str, Mapping[str, str]] | None = None,
    correlations: str = "formula",
    deadline: float | str | None = None,
    rt_range: Sequence[float] | None = None,
    lapse_window: float | None = None,
    method: str = "nuts",
    chains: int = 4,
    draws: int | None = None,
    tune: int | None = None,
    target_accept: float | None = None,
    cores: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
    **formulas: str | float,
) -> Fit:
    """Fit a hierarchical model by its exact likelihood.

    Args:
        trials: The result of ``read_trials``, or anything that it reads without options.
        model: ``"diffusion"``, ``"go_nogo"``, ``"lba"``, ``"racing_diffusion"``, ``"choice"``,
            ``"estimate"``, or your own ``ResponseModel``.
        learner: One such as ``"two_state"`` or ``"q_learning(rates=2)"``, or your own
            ``LearningModel``. Any formula can name its signals.
        formulas: For any parameter of the model or the learner, an lme4-style formula or a number
            that fixes it. ``"1"`` estimates one value for everyone.
        links: Links by parameter, such as ``{"threshold": "identity"}``.
        priors: Priors by parameter and term, on the link's scale and in the predictor's units,
            such as ``{"drift": {"phase": "normal(0, 1)", "sd(phase)": "halfnormal(0.5)"}}``.
        correlations: Which participant effects are correlated: those in one pair of brackets
            (``"formula"``), ``"none"``, or ``"all"``, across parameters too.
        deadline: The response deadline in seconds, or the name of a column of them. By default it
            is a column called ``deadline`` or else, if there are timeouts, the longest RT.
        rt_range: The shortest and longest RT to keep, in seconds. The likelihood is truncated to
            match. By default, that is done only if the RTs show that they were already trimmed.
        lapse_window: Makes lapses uniform up to this time, and impossible after it.
        method: ``"nuts"`` for exact draws, or ``"laplace"`` for a quick approximation.
        draws: Draws in each chain (1,000). If ``draws``, ``tune`` (200) and ``target_accept``
            (0.8, or 0.9 if the posterior is curved) are all left unset, a run that does not
            converge is repeated once, with longer chains and shorter steps.
        cores: Chains to run at once. The draws do not depend on it.
        seed: Makes the fit repeatable. If unset, one is drawn and kept in ``Fit.run``.
        progress: Whether to show progress. By default it shows in a terminal or notebook. Unless
            it is False, ``Fit.notes`` are printed before the long work starts.

    Raises:
        InputError: If the data or the model cannot be used.

    Warns:
        ConvergenceWarning: If ``Fit.verdict`` finds a problem.
        MisfitWarning: If there are ``Fit.misfits``.
    """
    if learner is not None:
        trials, learner = meet(trials, named(model), learner)
    specification = specify(
        formulas, model, links, priors, correlations, deadline, rt_range, lapse_window, learner
    )
    require_one_of("The method", method, METHODS)
    given: dict[str, Any] = {"draws": draws, "tune": tune, "target_accept": target_accept}
    given = {name: value for name, value in given.items() if value is not None}
    _check_settings(chains=chains, cores=cores, seed=seed, **given)
    seed = secrets.randbits(32) if seed is None else int(seed)

    with stage("Building the model", progress):
        prepared, record = prepare(trials, specification)
    for note in record.notes:
        say(f"Note: {worded(note)}", progress)
    result = estimate(prepared, record, method, seed, chains, cores, progress, **given)
    if not result.verdict.converged:
        warnings.warn(str(result.verdict), ConvergenceWarning, stacklevel=2)
    if result.misfits:
        warnings.warn(" ".join([MISFIT, *result.misfits]), MisfitWarning, stacklevel=2)
    return result


def estimate(
    model: Model,
    record: Record,
    method: str,
    seed: int,
    chains: int = 4,
    cores: int | None = None,
    progress: bool | None = False,
    **given: Any,
) -> Fit:
    """Fit a model whose settings are checked. ``given`` has draws, tune and target_accept."""
    if not is_built_in(model.response_model):
        check_agreement(model.response_model)
    finding = stage("Finding the posterior's mode (the first run also compiles)", progress)
    # On matrices this small, BLAS's threads gain nothing, and on busy cores cost tenfold.
    with finding, threadpool_limits(1):
        priors = build_priors(model)
        _check_size(model, chains * (_FIRST_TRY | given)["draws"])
        posterior = Posterior(model, priors)
        curved = method == "nuts" and posterior.follow_ridges()
    run: dict[str, Any] = {"method": method, "seed": seed, "found_mode": posterior.found_mode}
    run["versions"] = {"python": platform.python_version()} | versions()

    if method == "laplace":
        run["draws"] = int(given.get("draws", _LAPLACE_DRAWS))
        with stage("Drawing from the approximation", progress) as advance:
            drawn = posterior.laplace(run["draws"], seed, advance)
        return Fit(build_tree(model, priors, drawn, record, run), model)
    cores = cores or (usable_cores() if len(model.data) >= _TRIALS_FOR_THREADS else 1)
    first = _FIRST_TRY | _ON_RIDGES if curved else _FIRST_TRY
    for attempt in [first | given] if given else [first, _SECOND_TRY]:
        settings = {n: np.asarray(v).item() for n, v in (attempt | {"chains": chains}).items()}
        result = _sample(posterior, model, priors, record, run, settings, cores, progress)
        if result.verdict.converged:
            break
    return result


def _sample(
    posterior: Posterior,
    model: Model,
    priors: Priors,
    record: Record,
    run: dict[str, Any],
    settings: dict[str, Any],
    cores: int,
    progress: bool | None,
) -> Fit:
    description = f"Sampling {settings['chains']} chains of {settings['draws']:,} draws"
    with stage(description, progress) as advance:
        drawn = posterior.nuts(**settings, cores=cores, seed=run["seed"], advance=advance)
    with stage("Checking convergence", progress):
        result = Fit(build_tree(model, priors, drawn, record, run | settings), model)
        _ = result.verdict
    return result


def _check_settings(target_accept: float = 0.8, **counts: Any) -> None:
    for name, value in counts.items():
        if value is not None:
            whole(name, value, *_COUNTS[name])
    if not 0 < target_accept < 1:
        raise InputError(f"target_accept must be between 0 and 1; got {target_accept!r}.")


def _check_size(model: Model, draws: float) -> None:
    values = draws * (sum(len(g.effects) * len(g.levels) for g in model.groupings.values()) + 100)
    if values > MAX_STORED_VALUES:
        raise InputError(
            f"The draws would take {8 * values / 1e9:,.0f} GB, and the limit is "
            f"{8 * MAX_STORED_VALUES / 1e9:g} GB. Use fewer draws or effects, and "
            f"check that there really are {len(model.participants):,} participants."
        )
