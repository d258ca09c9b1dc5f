"""The greedy and EVCL thresholds as smooth functions, which a likelihood can differentiate.

With time in units of D = rsi + t0, a threshold for a given error penalty depends on three numbers:

    drift      A·u·√D
    learning   λ·A²·D^1.5·(trials - 1)
    noise      ci/(A·√D)

The greedy threshold needs only the first. Each is searched for on a grid, once, and read from a
spline. The output noise is 1, control costs nothing, and errors take no extra time.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from effortful._jit import Floats
from effortful._tracing.spline import Splines
from effortful.learning.equations import variance
from effortful.learning.policies import optimal_threshold
from effortful.learning.setting import Learner, Task

#: The horizon for which the grid is solved. Any other enters through ``learning``.
_TRIALS = 50
#: How far above the greedy threshold EVCL's is sought, in units of √D. Far beyond lies a plan that
#: learns everything from one endless trial, for which a mean update makes no sense.
_REACH = 2.5
_USUAL_DELAY = Task.rsi + Task.t0


@dataclass(frozen=True)
class _Axis:
    """Nodes from ``least`` to ``most``, evenly spaced in log(value + shift)."""

    least: float
    most: float
    size: int
    shift: float = 0.0

    @property
    def nodes(self) -> Floats:
        return np.geomspace(self.least + self.shift, self.most + self.shift, self.size) - self.shift

    def position(self, value: Any) -> Any:
        first = self.least + self.shift
        per_step = (self.size - 1) / math.log((self.most + self.shift) / first)
        return per_step * np.log((np.maximum(value, self.least) + self.shift) / first)


_SKILL = _Axis(0.01, 20, 400)
_DRIFT = _Axis(0.01, 10, 56, 0.03)
_LEARNING = _Axis(0, 300, 96, 0.2)
_NOISE_SQUARED = _Axis(0, 4, 8, 0.1)


@dataclass(frozen=True)
class PolicyTable:
    """Thresholds for unit noise, as in a diffusion fit. Methods take arrays or traced values.

    Attributes:
        penalties: The values of q to solve for. A method's ``which`` is a position among them.
        rsi: The hinge rule changes at a threshold of 1, which does not scale with D. So it is
            solved for this plus a t0 of 0.3 s, and is less exact for other values of t0.
    """

    penalties: tuple[float, ...] = (Task.error_penalty,)
    rule: str = Learner.rule
    rsi: float = Task.rsi

    @cached_property
    def _greedy(self) -> Splines:
        return Splines(np.log([_greedy_for(_SKILL.nodes, q) for q in self.penalties]))

    @cached_property
    def _ratio(self) -> Splines:
        delay = self.rsi + Task.t0 if self.rule == "hinge" else 1.0
        return Splines(np.array([_log_ratios(q, self.rule, delay) for q in self.penalties]))

    def greedy(self, skill: Any, delay: Any, which: Any = 0) -> Any:
        """The threshold with the best reward rate now. ``skill`` is the drift."""
        root = np.sqrt(delay)
        return root * np.exp(self._greedy(which, _SKILL.position(skill * root)))

    def evcl_over_greedy(
        self,
        signal: Any,
        input_noise: Any,
        weight: Any,
        learning_rate: Any,
        trials: Any,
        delay: Any,
        which: Any = 0,
    ) -> Any:
        """The best threshold to hold for ``trials`` trials, as a multiple of the greedy one."""
        root, squared = np.sqrt(delay), signal * signal * delay
        positions = (
            _DRIFT.position(signal * weight * root),
            _LEARNING.position(learning_rate * squared * root * (trials - 1)),
            _NOISE_SQUARED.position(input_noise * input_noise / (squared + 1e-12)),
        )
        return np.exp(self._ratio(which, *positions))


def _greedy_for(skill: Floats, penalty: float) -> Floats:
    """With D = 1."""
    task = Task(1, 1.0, 0.0, penalty, longest_decision=Task.longest_decision / _USUAL_DELAY)
    return optimal_threshold(Learner(1.0, 0.0, 1.0, skill), task)


@cache
def _log_ratios(penalty: float, rule: str, delay: float) -> Floats:
    """[drift, learning, noise]. With nothing to learn, the EVCL threshold is the greedy one."""
    drift, learning, squared = np.ix_(_DRIFT.nodes, _LEARNING.nodes, _NOISE_SQUARED.nodes)
    weight, noise = drift / math.sqrt(delay), np.sqrt(squared * delay)
    learner = Learner(1.0, noise, 1.0, weight, learning / (delay**1.5 * (_TRIALS - 1)), rule)
    skill = drift / np.sqrt(variance((1.0, noise, 1.0), weight))
    longest = delay * (_greedy_for(skill, penalty) + _REACH) ** 2
    task = Task(_TRIALS, delay, 0.0, penalty, longest_decision=longest)
    thresholds = np.log(optimal_threshold(learner, task))
    return thresholds - thresholds[:, :1]
