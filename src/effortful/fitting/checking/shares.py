"""Random-effects model selection: the share of people who follow each model.

Each person follows one model, and the shares have a flat Dirichlet prior (Stephan et al. 2009).
Their posterior is drawn by Gibbs sampling, and not approximated. The *omnibus risk* is the chance
that all the shares are equal, against that prior. The *protected exceedance* probability of a model
is the chance that it is the commonest, with ties shared out (Rigoux et al. 2014).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln, logsumexp, softmax

from effortful._jit import Floats, jit

_DRAWS, _WARM_UP = 100_000, 2000
_MOST_WORK = 400_000_000  # draws times people times models


class Shares(NamedTuple):
    #: For each model: ``share``, ``share_lower``, ``share_upper`` and ``protected_exceedance``.
    table: pd.DataFrame
    #: [participant, model]: the chance that this person follows it.
    people: pd.DataFrame
    omnibus_risk: float


def model_shares(log_evidence: pd.DataFrame) -> Shares:
    """From each participant's log marginal likelihood under each model, as [participant, model]."""
    relative = np.ascontiguousarray(softmax(log_evidence.to_numpy(np.float64), axis=1))
    people, models = relative.shape
    draws = int(np.clip(_MOST_WORK // relative.size, 10_000, _DRAWS))
    counts, shares, follows = _gibbs(np.random.default_rng(0), relative, draws)

    # Savage and Dickey: the Bayes factor is the density at equal shares, over the prior's.
    heights = gammaln(people + models) - gammaln(counts + 1).sum(axis=1) - people * np.log(models)
    risk = float(expit(logsumexp(heights) - np.log(draws) - gammaln(models)))
    commonest = np.bincount(shares.argmax(axis=1), minlength=models) / draws
    lower, upper = np.quantile(shares, [0.025, 0.975], axis=0)
    table = {
        "share": (follows.sum(axis=0) + 1) / (people + models),
        "share_lower": lower,
        "share_upper": upper,
        "protected_exceedance": (1 - risk) * commonest + risk / models,
    }
    each = pd.DataFrame(follows, log_evidence.index, log_evidence.columns)
    return Shares(pd.DataFrame(table, log_evidence.columns), each, risk)


@jit()
def _gibbs(rng: np.random.Generator, relative: Floats, draws: int) -> tuple[Floats, Floats, Floats]:
    """Each draw's counts of people and shares, and each person's mean chance of each model."""
    people, models = relative.shape
    counts, shares = np.zeros((draws, models)), np.ones((draws, models))
    follows, now = np.zeros((people, models)), np.ones(models)
    for step in range(-_WARM_UP, draws):
        draw = max(step, 0)
        counts[draw] = 0.0
        for person in range(people):
            total = 0.0
            for k in range(models):
                total += relative[person, k] * now[k]
            left, chosen, weight = rng.random() * total, 0, (step >= 0) / (total * draws)
            for k in range(models):
                chosen = k if left >= 0.0 else chosen
                left -= relative[person, k] * now[k]
                follows[person, k] += weight * relative[person, k] * now[k]
            counts[draw, chosen] += 1.0
        total = 0.0
        for k in range(models):
            now[k] = rng.standard_gamma(counts[draw, k] + 1.0)
            total += now[k]
        for k in range(models):
            shares[draw, k] = now[k] / total
    return counts, shares, follows
