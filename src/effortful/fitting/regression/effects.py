"""Settling which effects vary by which grouping factor, in each formula's own text."""

from dataclasses import replace

import pandas as pd

from effortful.fitting.regression.design import Design
from effortful.fitting.regression.formula import Formula, Grouped, expanded
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.language.syntax import Name, written
from effortful.fitting.regression.language.terms import Expansion
from effortful.fitting.regression.language.vocabulary import columns_in
from effortful.fitting.regression.model import varies_within
from effortful.trials.table import simplified

_MOST_CORRELATED = 6


def with_participant(formula: Formula, column: str) -> Formula:
    """A file's own name for the participant's column means the participant."""
    names = {simplified(PARTICIPANT), simplified(column)}
    groups = [
        Grouped(
            group.terms,
            tuple(PARTICIPANT if simplified(name) in names else name for name in group.factor),
            group.correlated,
        )
        for group in formula.groups
    ]
    return replace(formula, groups=groups)


def with_default_effects(parameter: str, formula: Formula, rows: pd.DataFrame) -> Formula:
    """Add participant effects to a formula that has predictors and says nothing of them.

    Without them, differences between people would count as evidence for the predictors. Each
    person gets an intercept, and a slope for all that changes within people (Barr et al. 2013).
    """
    fixed = expanded(formula.fixed)
    mentioned = PARTICIPANT in fixed.variables or (PARTICIPANT,) in (
        g.factor for g in formula.groups
    )
    if mentioned or not fixed.terms:
        return formula
    people = rows[PARTICIPANT]
    within = {n for n in fixed.variables if varies_within(pd.factorize(rows[n])[0], people)}
    terms = [tuple(node for node in term if columns_in(node) & within) for term in fixed.terms]
    own = Expansion(fixed.intercept or () in terms, [])
    for term in filter(None, dict.fromkeys(terms)):
        wider = Expansion(own.intercept, [*own.terms, term])
        columns = Design(parameter, wider.text, rows).values.T[wider.intercept :]
        own = wider if all(varies_within(column, people) for column in columns) else own
    text = own.text if own.terms else "1"
    correlated = len(Design(parameter, text, rows).labels) <= _MOST_CORRELATED
    return replace(formula, groups=[Grouped(text, (PARTICIPANT,), correlated), *formula.groups])


def as_text(formula: Formula) -> str:
    groups = [
        f"({g.terms} {'|' if g.correlated else '||'} {':'.join(map(written, map(Name, g.factor)))})"
        for g in formula.groups
    ]
    offsets = [f"offset({expression})" for expression in formula.offsets]
    return " + ".join([formula.fixed, *offsets, *groups])
