"""The fixed strategy that best explains someone's choices between two outcomes, and its doubles.

A choice is a threshold on a belief. So even a fixed strategy's linear kernel depends on which
histories occur, and those differ by lag. Its floor must be simulated through that threshold:

    P(choice = +1) = lapse/2 + (1 - lapse)·logistic(bias + b·newest outcome + Σ_k b_k·term_k)

A term is a window's mean, a delta rule's estimate or the person's previous choice. Each is added
only if it improves the BIC, so that noise is not taken for memory.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from effortful._jit import Floats, Integers
from effortful.studies.complexity.series import Series

_WINDOWS = (1, 2, 3, 4, 5, 6, 8, 11, 15)
_RATES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7)
_BIAS, _PREVIOUS, _NEWEST = range(3)
_MOST_TERMS = 6
# Weak normal priors keep the fit finite for someone who never errs.
_COEFFICIENT_SD, _LAPSE_MEAN, _LAPSE_SD = 30.0, -3.0, 3.0  # the lapse is in log odds
_STEPS, _LONGEST_STEP = 40, 3.0
_TRIED_FOR_EACH, _MOST_CHOICES = 20, 2_000_000  # in simulating doubles


@dataclass(frozen=True)
class FixedChooser:
    """Choices and outcomes are -1 or +1."""

    #: The chosen terms but the previous choice, as [term, trial], and the person's own choices.
    terms: Floats
    choices: Floats
    #: The person's previous choice, or 0, and whether that was made on the trial before this one.
    previous: Floats
    follows: np.ndarray
    #: Without the previous choice, whose coefficient is the ``stickiness``.
    log_odds: Floats
    stickiness: float
    lapse: float

    @classmethod
    def of(cls, series: Series, steps: Integers) -> "FixedChooser":
        """Fit the responses at ``steps``."""
        terms, choices = _terms(series)[:, steps], np.sign(series.responses[steps] - 0.5)
        signed, used = terms * choices, [_BIAS, _NEWEST]
        (score,), (values,) = best_logistic(signed[None, used])
        while len(used) < _MOST_TERMS:
            tried = [[*used, k] for k in range(len(terms)) if k not in used]
            scores, found = best_logistic(signed[tried])
            best = scores.argmax()
            if scores[best] - score < math.log(len(steps)) / 2:
                break
            used, score, values = tried[best], scores[best], found[best]
        weights = dict(zip(used, values, strict=False))
        stickiness, own = weights.pop(_PREVIOUS, 0.0), terms[list(weights)]
        follows, log_odds = np.diff(steps, prepend=-2) == 1, list(weights.values()) @ own
        return cls(own, choices, terms[_PREVIOUS], follows, log_odds, stickiness, expit(values[-1]))

    def chances(self, previous: Floats | float) -> Floats:
        """Of choosing +1 on each trial."""
        attentive = expit(self.log_odds + self.stickiness * previous)
        return self.lapse / 2 + (1 - self.lapse) * attentive

    def _chances_after(self) -> tuple[Floats, Floats]:
        """After a simulated -1 and +1. Where a trial follows none, the person's choice stands."""
        low, high = (self.chances(np.where(self.follows, y, self.previous)) for y in (-1, 1))
        return low, high

    def expected(self) -> Floats:
        """The mean choice on each trial, which is free of response noise."""
        chance, chances = 0.0, []
        for low, high in zip(*self._chances_after(), strict=True):
            chance = low + chance * (high - low)
            chances.append(chance)
        return 2 * np.array(chances) - 1

    def doubles(self, count: int, rng: np.random.Generator) -> Floats:
        """Simulated choices as [double, trial], from those that are most like the person's.

        The fit has an error of its own, to which a plain simulation would add as much again, and
        that biases the floor. So many are simulated, and those are kept whose fits would be
        nearest the person's: whose sums of choice times term, and log likelihood, are nearest.
        """
        size = len(self.choices)
        tried = np.clip(_MOST_CHOICES // size, count, _TRIED_FOR_EACH * count)
        ups, (low, high) = np.zeros((size, tried + 1), bool), self._chances_after()
        for t in range(size):
            ups[t] = rng.random(tried + 1, np.float32) < np.where(ups[t - 1], high[t], low[t])
        ups[:, 0] = self.choices > 0
        sums = self._sums(ups)
        gaps = sums[:, 1:] - sums[:, :1]
        distances = (np.linalg.pinv(np.cov(gaps), hermitian=True) @ gaps * gaps).sum(axis=0)
        return 2.0 * ups.T[1 + np.argsort(distances, kind="stable")[:count]] - 1

    def _sums(self, ups: np.ndarray) -> Floats:
        """As [statistic, responder], up to constants."""
        now = ups.astype(np.float32)
        chances = self.chances(0.0)
        sums = np.vstack([self.terms, np.log(chances / (1 - chances))]).astype(np.float32) @ now
        repeats = (ups[1:] == ups[:-1]).sum(axis=0) * bool(self.stickiness)
        return np.vstack([sums, repeats])


def _terms(series: Series) -> Floats:
    """As [term, step]. An unknown outcome or choice counts as 0."""
    filters = [([1 / length] * length, [1.0]) for length in _WINDOWS]
    filters += [([rate], [1.0, rate - 1]) for rate in _RATES]
    blocks = [np.nan_to_num(2 * x - 1) for x in series.blocks]
    traces = [np.concatenate([lfilter(*own, x) for x in blocks]) for own in filters]
    previous = np.nan_to_num(np.roll(2 * series.responses - 1, 1)) * (series.places > 0)
    return np.array([np.ones(len(previous)), previous, *traces])


def best_logistic(signed: Floats) -> tuple[Floats, Floats]:
    """Each model's highest log posterior, and there its coefficients and log odds of a lapse.

    ``signed`` is each term times the choice, as [model, term, trial]. The steps are Fisher's
    scoring, and are shortened after one that fails.
    """
    models, size, _ = signed.shape
    centre = np.append(np.zeros(size), _LAPSE_MEAN)
    precision = np.append(np.full(size, _COEFFICIENT_SD), _LAPSE_SD) ** -2
    tried = best = np.tile(centre, (models, 1))
    highest, direction, reach = np.full(models, -np.inf), np.zeros(best.shape), np.ones(models)
    for _ in range(_STEPS):
        attentive, lapse = expit((tried[:, None, :-1] @ signed)[:, 0]), expit(tried[:, -1:])
        chance = lapse / 2 + (1 - lapse) * attentive
        score = np.log(chance).sum(axis=1) - (tried - centre) ** 2 @ precision / 2
        if abs(score - highest).max() < 0.003:
            break
        by_terms = signed * ((1 - lapse) * attentive * (1 - attentive))[:, None]
        by_lapse = lapse * (1 - lapse) * (0.5 - attentive)
        slopes = np.concatenate([by_terms, by_lapse[:, None]], axis=1)
        gradient = (slopes / chance[:, None]).sum(axis=2) - precision * (tried - centre)
        information = slopes / (chance * (1 - chance))[:, None] @ slopes.transpose(0, 2, 1)
        step = np.linalg.solve(information + np.diag(precision), gradient[..., None])[..., 0]
        step /= np.maximum(abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        better = score > highest
        highest, reach = np.maximum(score, highest), np.where(better, 1.0, reach / 3)
        best = np.where(better[:, None], tried, best)
        direction = np.where(better[:, None], step, direction)
        tried = best + reach[:, None] * direction
    return highest, best
