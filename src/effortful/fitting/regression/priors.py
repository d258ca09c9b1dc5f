"""Priors: the defaults, the user's own, and the table that shows both.

Defaults are stated on the linear predictor and not on coefficients. So they are the same whatever
a predictor's units or origin, and whichever way a factor is coded.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, null_space

from effortful._jit import Floats, Integers
from effortful.errors import InputError, choices
from effortful.fitting.regression.families import (
    ON_CORRELATIONS,
    ON_EFFECTS,
    ON_SPREADS,
    STANDARD,
    Prior,
    read_prior,
)
from effortful.fitting.regression.grouping import PARTICIPANT, Grouping
from effortful.fitting.regression.model import Model, Regression, Varying
from effortful.models.parameter import PriorScales

_LKJ = Prior("lkj", (2.0,))


@dataclass(frozen=True)
class Population:
    """The priors of one grouping factor. A level's effects are ``basis @ b``.

    The standard deviations of b are ``scale`` times an x from ``families``, and its correlations
    are LKJ(``shape``) within each block.
    """

    basis: Floats
    scale: Floats
    families: list[Prior]
    shape: Floats


@dataclass(frozen=True)
class Priors:
    """All the priors of a model, as maps from standard coordinates to the user's units.

    Fixed effects, in the order of the regressions, are ``mean + factor @ g``. Each element of g is
    an independent x from ``families``.
    """

    mean: Floats
    factor: Floats
    families: list[Prior]
    populations: dict[str, Population]
    #: Columns ``parameter``, ``term``, ``scale``, ``prior`` and ``source``.
    table: pd.DataFrame


def build_priors(model: Model) -> Priors:
    chosen = {name: _Choices(regression, model) for name, regression in model.regressions.items()}
    means, factors, families = zip(*map(_fixed_effects, chosen.values()), strict=True)
    populations = {name: _population(own, chosen) for name, own in model.groupings.items()}
    rows = [row for own in chosen.values() for row in own.rows]
    table = pd.DataFrame(rows, columns=["parameter", "term", "scale", "prior", "source"])
    each = [family for own in families for family in own]
    return Priors(np.concatenate(means), block_diag(*factors), each, populations, table)


class _Choices:
    """One parameter's priors as the user gave them, and a row for each prior that is settled."""

    def __init__(self, regression: Regression, model: Model) -> None:
        self.regression = regression
        self.scales: PriorScales = model.parameters[regression.parameter].links[regression.link]
        self.rows: list[tuple[str, ...]] = []
        # A factor's name stands for all of its columns.
        self.valid = regression.fixed.terms | {label: [label] for label in regression.fixed.labels}
        for factor, varying in regression.varying.items():
            grouping = model.groupings[factor]
            for design in varying.designs:
                for term, labels in (design.terms | {one: [one] for one in design.labels}).items():
                    self.valid[grouping.term("sd", term)] = [grouping.term("sd", x) for x in labels]
            own = grouping.blocks[grouping.effects_of(regression.parameter)]
            if np.isin(own, grouping.blocks[grouping.pairs]).any():
                self.valid[_correlations(grouping)] = [_correlations(grouping)]

        spelling = {term.replace(" ", ""): term for term in self.valid}
        given = model.specification.priors.get(regression.parameter, {})
        given = {
            spelling.get(str(term).replace(" ", ""), term): text for term, text in given.items()
        }
        for term in given.keys() - self.valid.keys():
            raise InputError(
                f"{regression.parameter} has no term '{term}' to put a prior on. "
                f"{choices(str(term), self.valid)}"
            )
        broadest_first = sorted(given, key=lambda term: -len(self.valid[term]))
        self.given = {label: given[term] for term in broadest_first for label in self.valid[term]}

    def take(self, term: str, families: dict[str, str], default: Prior) -> Prior:
        """A term's prior. The default, written out as shown, is the default."""
        name, prior = self.regression.parameter, default
        if term in self.given:
            prior = read_prior(str(self.given[term]), families, f"{name}'s {term}")
        is_default = str(prior) == str(default)
        source = "default" if is_default else "user"
        self.rows.append((name, term, self.regression.link, str(prior), source))
        return default if is_default else prior


def _correlations(grouping: Grouping) -> str:
    return "cor" if grouping.name == PARTICIPANT else f"cor({grouping.name})"


def _fixed_effects(chosen: _Choices) -> tuple[Floats, Floats, list[Prior]]:
    """The ``mean``, ``factor`` and ``families`` of one parameter's coefficients."""
    values, labels, scales = (
        chosen.regression.fixed.values,
        chosen.regression.fixed.labels,
        chosen.scales,
    )
    # In an orthonormal basis of the design, every direction has the prior of an effect, except the
    # one along which the predictor's average changes.
    orthonormal, triangle = np.linalg.qr(values / math.sqrt(len(values)))
    signs = np.sign(np.diag(triangle))
    average = signs * orthonormal.sum(axis=0) / math.sqrt(len(values))
    to_user = np.linalg.inv(signs[:, None] * triangle)
    stretch = scales.effect * np.eye(len(average))
    stretch += (scales.width - scales.effect) * np.outer(average, average)
    offset = chosen.regression.offset
    centre = scales.centre - (offset.values.mean(axis=0).sum() if offset else 0.0)
    mean, factor = centre * to_user @ average, to_user @ stretch

    widths = np.linalg.norm(factor, axis=1)
    mean[np.abs(mean) < 1e-9 * widths] = 0.0
    defaults = [Prior("normal", arguments) for arguments in zip(mean, widths, strict=True)]
    taken = [chosen.take(label, ON_EFFECTS, d) for label, d in zip(labels, defaults, strict=True)]
    own = [i for i in range(len(labels)) if taken[i] != defaults[i]]
    families = [taken[i] for i in own] + [STANDARD] * (len(labels) - len(own))
    if not own:
        return mean, factor, families
    # The user's terms get independent priors. The others keep the default, given those terms.
    own_mean, own_width = np.array([(taken[i].centre, taken[i].scale) for i in own]).T
    directions = factor[own] / widths[own, None]
    follow = factor @ np.linalg.pinv(directions) / widths[own]
    return (
        mean + follow @ (own_mean - mean[own]),
        np.hstack([follow * own_width, factor @ null_space(directions)]),
        families,
    )


def _population(grouping: Grouping, every: dict[str, _Choices]) -> Population:
    bases: list[Floats] = [np.zeros((0, 0))]
    scales, families, shapes = [], [], []
    for name in grouping.parameters:
        chosen, varying = every[name], every[name].regression.varying[grouping.name]
        bases.append(_standardising_basis(varying, grouping.blocks[grouping.effects_of(name)]))
        for label, unit in zip(varying.labels, np.diag(bases[-1]), strict=True):
            default = Prior("halfnormal", (chosen.scales.spread * unit,))
            families.append(chosen.take(grouping.term("sd", label), ON_SPREADS, default))
            scales.append(families[-1].scale / unit)
        term = _correlations(grouping)
        lkj = chosen.take(term, ON_CORRELATIONS, _LKJ) if term in chosen.valid else _LKJ
        shapes += [lkj.shape] * len(varying.labels)
    if any(shapes[i] != shapes[j] for i, j in grouping.pairs):
        raise InputError(
            "Parameters that are correlated with each other need the same 'cor' prior."
        )
    return Population(block_diag(*bases), np.array(scales), families, np.array(shapes))


def _standardising_basis(varying: Varying, blocks: Integers) -> Floats:
    """The map from standardised effects to those in the user's units.

    A slope is centred only if it is correlated with the intercept. Otherwise moving its origin
    would change the model and not just its coordinates.
    """
    labels = varying.labels
    intercept = labels.index("Intercept") if "Intercept" in labels else None
    basis = np.eye(len(labels))
    for i, column in enumerate(varying.values.T):
        if intercept not in (None, i) and blocks[i] == blocks[intercept]:
            basis[i, i] = 1 / column.std()
            basis[intercept, i] = -column.mean() * basis[i, i]
        else:
            basis[i, i] = 1 / math.sqrt(np.mean(column[column != 0] ** 2))
    return basis
