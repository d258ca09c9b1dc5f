"""Priors on fixed effects that are not Gaussian: heavy-tailed or one-sided.

The search for the mode replaces each by a Gaussian stand-in, which gives that effect's posterior
the same mean and variance (expectation propagation). NUTS then uses the true prior. To keep a
one-sided effect on its side, the coordinates bend it by a softplus, and move the other fixed
effects along with it.

A row of ``Hierarchy.shapes`` has an effect's degrees of freedom, its side (or 0), the softplus's
width, and the change in g that goes with a unit change in that effect.
"""

import math
from dataclasses import dataclass

import numpy as np

from effortful._jit import Floats, jit
from effortful.fitting.regression.families import Prior


@jit(inline=True)
def log_curve(x: float, freedom: float) -> tuple[float, float]:
    """The log density of a Student's t or a Gaussian, up to a constant, and its derivative."""
    if freedom == math.inf:
        return -0.5 * x * x, -x
    return -0.5 * (freedom + 1.0) * math.log1p(x * x / freedom), -(freedom + 1.0) * x / (
        freedom + x * x
    )


@jit(inline=True)
def _softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@jit()
def bend(straight: Floats, shapes: Floats) -> tuple[Floats, float]:
    """g, and its log prior plus the log Jacobian."""
    group, total = straight.copy(), 0.0
    for j in range(len(shapes)):
        side, width = shapes[j, 1], shapes[j, 2]
        if side:
            lift = _softplus(-side * straight[j, 0, 0] / width)
            total -= lift
            for k in range(len(shapes)):
                group[k, 0, 0] += side * width * lift * shapes[j, 3 + k]
    for j in range(len(group)):
        total += log_curve(group[j, 0, 0], shapes[j, 0] if len(shapes) else math.inf)[0]
    return group, total


@jit()
def unbend_gradient(straight: Floats, group: Floats, gradient: Floats, shapes: Floats) -> Floats:
    """From a function's gradient in g to that of it plus ``bend``'s log prior, before bending."""
    after = gradient.copy()
    for j in range(len(group)):
        after[j, 0, 0] += log_curve(group[j, 0, 0], shapes[j, 0] if len(shapes) else math.inf)[1]
    before = after.copy()
    for j in range(len(shapes)):
        side, width = shapes[j, 1], shapes[j, 2]
        if side:
            bent = math.exp(-_softplus(side * straight[j, 0, 0] / width))
            before[j, 0, 0] += bent * side / width
            for k in range(len(shapes)):
                before[j, 0, 0] -= bent * shapes[j, 3 + k] * after[k, 0, 0]
    return before


@dataclass
class StandIns:
    """Each element of g has the stand-in exp(linear·g - precision·g²/2)."""

    families: list[Prior]
    precision: Floats
    linear: Floats

    @classmethod
    def of(cls, families: list[Prior]) -> "StandIns":
        return cls(families, np.ones(len(families)), np.zeros(len(families)))

    @property
    def shaped(self) -> list[int]:
        return [j for j, prior in enumerate(self.families) if prior.family != "normal"]

    def log_density(self, group: Floats) -> Floats:
        """Of each element, along the last axis."""
        return group * (self.linear - self.precision * group / 2)

    def log_weights(self, group: Floats) -> Floats:
        """The true priors over the stand-ins, for draws of g."""
        true = sum(self.families[j].log_density(group[..., j]) for j in self.shaped)
        return true - self.log_density(group)[..., self.shaped].sum(axis=-1)

    def match(self, mean: Floats, covariance: Floats) -> float:
        """Update the stand-ins from g's posterior under them. Returns the largest move in SDs."""
        moved, line = 0.0, np.linspace(-10, 10, 801)
        for j in self.shaped:
            sd = math.sqrt(covariance[j, j])
            precision = max(sd**-2 - self.precision[j], 1e-6)  # that of the data alone
            linear = mean[j] / sd**2 - self.linear[j]
            around = [(mean[j], sd), (linear / precision, precision**-0.5), (0, 1), (0, sd)]
            x = np.unique([centre + width * line for centre, width in around])
            height = x * (linear - precision * x / 2) + self.families[j].log_density(x)
            weight = np.exp(height - height.max()) * np.gradient(x)
            centre = np.average(x, weights=weight)
            total = 1 / np.average((x - centre) ** 2, weights=weight)
            self.precision[j] = max(total - precision, 1e-4)
            self.linear[j] = centre * (precision + self.precision[j]) - linear
            moved = max(moved, abs(centre - mean[j]) / sd)
        return moved

    def shapes(self, covariance: Floats) -> Floats:
        """``Hierarchy.shapes``, given g's posterior covariance."""
        if not self.shaped:
            return np.empty((0, 0))
        sided = [j for j, prior in enumerate(self.families) if prior.side]
        along = np.zeros(covariance.shape)
        along[sided] = np.linalg.solve(covariance[np.ix_(sided, sided)], covariance[sided])
        own = [(prior.freedom, prior.side) for prior in self.families]
        return np.column_stack([own, np.sqrt(np.diag(covariance)), along])
