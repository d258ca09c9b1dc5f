"""A settled specification joined to its trials: one regression for each estimated parameter."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pandas as pd

from effortful._jit import Floats, Integers
from effortful.errors import InputError
from effortful.fitting.regression.design import Design, Feature, State, require_full_rank
from effortful.fitting.regression.formula import Formula, Grouped, summands
from effortful.fitting.regression.grouping import PARTICIPANT, Grouping, column_of
from effortful.fitting.regression.history import STEP, as_seen
from effortful.fitting.regression.language.syntax import Node
from effortful.fitting.regression.options import for_each_option
from effortful.fitting.regression.specification import Specification

#: For each parameter, the states of its fixed design, of each of its groups', and of its offset.
States = Mapping[str, list[State]]


@dataclass(frozen=True)
class Varying:
    """The effects that one parameter has for the levels of one grouping factor."""

    #: That of each ``(... | factor)``, and whether its effects are correlated.
    designs: list[Design]
    correlated: list[bool]

    @property
    def labels(self) -> list[str]:
        return [label for design in self.designs for label in design.labels]

    @cached_property
    def values(self) -> Floats:
        return np.hstack([design.values for design in self.designs])


@dataclass(frozen=True)
class Regression:
    """link(parameter) = fixed·β + Σ varying·b + offset, where each b differs by a factor."""

    parameter: str
    link: str
    fixed: Design
    varying: dict[str, Varying]
    #: 1, or the number of options if it differs between them. Its designs then have that many
    #: rows for each trial.
    width: int
    states: list[State]
    #: Its columns are summed.
    offset: Design | None

    def designs(self, *factors: str) -> list[Design]:
        """The fixed design, those of these grouping factors, and the offset."""
        own = (self.varying[factor].designs for factor in factors if factor in self.varying)
        varying = (design for designs in own for design in designs)
        return [self.fixed, *varying, *filter(None, [self.offset])]

    def variables(self, *factors: str) -> list[str]:
        """The columns that those designs use."""
        return sorted(set().union(*(design.variables for design in self.designs(*factors))))


class Model:
    """Regressions on ``data``, which is as ``selection`` leaves it.

    Args:
        states: Those of a saved fit's designs.
        history: All that a learner meets, of which ``data`` are the trials that are scored.
    """

    def __init__(
        self,
        specification: Specification,
        data: pd.DataFrame,
        states: States | None = None,
        history: pd.DataFrame | None = None,
    ) -> None:
        self.specification, self.data, self.learner = specification, data, specification.learner
        self.history = data if history is None else history
        self.response_model, self.parameters = specification.model, specification.parameters
        #: Of every parameter that has a formula.
        self.formulas = {
            name: self._regression(name, formula, states[name] if states else None)
            for name, formula in specification.parsed.items()
        }
        #: Those of them in which something is estimated.
        self.regressions = {name: r for name, r in self.formulas.items() if r.fixed.labels}
        factors = [factor for r in self.regressions.values() for factor in r.varying]
        #: The participant comes first, and is there even with no effects.
        self.groupings = {name: self._grouping(name) for name in (PARTICIPANT, *factors)}
        self.people = self.groupings[PARTICIPANT]
        if len({grouping.dimension for grouping in self.groupings.values()}) < len(self.groupings):
            raise InputError("Two grouping factors' names differ only in punctuation. Rename one.")

    @property
    def participants(self) -> list[str]:
        return self.people.levels

    @cached_property
    def starts(self) -> Integers:
        """Each participant's first trial."""
        return np.searchsorted(self.people.codes, np.arange(len(self.participants)))

    @cached_property
    def predictors(self) -> list[str]:
        """The columns of ``data`` that the formulas use, apart from any signals."""
        used = set().union(*(r.variables(*r.varying) for r in self.formulas.values()))
        return sorted(used.intersection(self.data.columns) - self.specification.signals.keys())

    @cached_property
    def steps(self) -> Integers:
        """Each trial's row of ``history``."""
        return self.data[STEP].to_numpy() if self.learner else np.arange(len(self.data))

    @cached_property
    def features(self) -> dict[str, list[Feature]]:
        """For each parameter that depends on signals, the ways in which it does."""
        found = {
            name: [
                f for d in r.designs(PARTICIPANT) for f in d.features(self.specification.signals)
            ]
            for name, r in self.formulas.items()
        }
        return {
            name: list(filter(None, dict.fromkeys(own))) for name, own in found.items() if any(own)
        }

    @cached_property
    def widths(self) -> dict[str, int]:
        """The number of options, for each parameter that differs by option."""
        return {name: r.width for name, r in self.formulas.items() if r.width > 1}

    def expression(self, node: Node, rows: pd.DataFrame, option: int | None) -> Floats:
        """The value on these rows of a part of some formula that depends on signals."""
        designs = (d for name in self.features for d in self.formulas[name].designs(PARTICIPANT))
        design = next(d for d in designs if d.includes(node))
        if option is None:
            return design.numbers(node, rows)
        options = self.specification.options
        return design.numbers(node, for_each_option(rows, options))[option :: len(options)]

    def rows_of(self, regression: Regression) -> pd.DataFrame:
        """The rows behind a regression's designs."""
        return self._by_option if regression.width > 1 else self.data

    def with_outcomes(self, rt: Floats, response: Floats) -> "Model":
        """The same regressions, for other responses to the same trials."""
        other = copy(self)
        other.data = self.data.assign(rt=rt, response=response)
        if self.learner:
            other.history = self.history.copy()
            seen = np.column_stack([rt, as_seen(self.response_model, response)])
            other.history.loc[self.steps, ["rt", "response"]] = seen
        return other

    @cached_property
    def _by_option(self) -> pd.DataFrame:
        return for_each_option(self.data, self.specification.options)

    def _regression(self, name: str, formula: Formula, states: list[State] | None) -> Regression:
        if len(self.data[PARTICIPANT].cat.categories) == 1:
            formula = _for_one_person(formula)
        options, relative = self.specification.options, self.parameters[name].relative
        width = len(options) if formula.variables & self.specification.by_option else 1
        if width > 1 and name not in self.response_model.parameters:
            raise InputError(f"{name} is one value for a trial, so it cannot differ by option.")
        if relative and width == 1 and len(options) > 2:
            raise InputError(f"With {len(options)} options, {name} must name accumulator or match.")
        rows = self._by_option if width > 1 else self.data
        groups = [group for group in formula.groups if group.terms != "0"]
        texts = [] if formula.is_derived else [formula.fixed, *(group.terms for group in groups)]
        texts += [formula.offset] * bool(formula.offsets)
        designs = [
            Design(name, text, rows, state) for text, state in zip_longest(texts, states or ())
        ]
        kept = [design.state for design in designs]
        offset, link = designs.pop() if formula.offsets else None, self.specification.links[name]
        if offset and len(offset.labels) != len(formula.offsets):
            raise InputError(f"{name}: an offset must be one number for each trial, not a factor.")
        if offset and formula.is_derived:
            nothing = offset.keeping(np.zeros(len(offset.labels), bool))
            return Regression(name, link, nothing, {}, width, kept, offset)
        if relative and width > 1:
            designs = [_between_options(design, width) for design in designs]
        require_full_rank(name, designs[0].labels, designs[0].values)

        varying: dict[str, Varying] = {}
        for group, design in zip(groups, designs[1:], strict=True):
            _require_slopes_within(design, rows, group)
            own = varying.setdefault(":".join(group.factor), Varying([], []))
            own.designs.append(design)
            own.correlated.append(group.correlated)
        for own in varying.values():
            require_full_rank(name, own.labels, own.values)
        return Regression(name, link, designs[0], varying, width, kept, offset)

    def _grouping(self, factor: str) -> Grouping:
        mode = self.specification.correlations
        effects: list[tuple[str, str]] = []
        blocks = []
        for name, regression in self.regressions.items():
            own = regression.varying.get(factor, Varying([], []))
            for design, correlated in zip(own.designs, own.correlated, strict=True):
                first, together = len(effects), correlated and mode == "formula"
                for label in design.labels:
                    blocks.append(0 if mode == "all" else first if together else len(effects))
                    effects.append((name, label))
        column = self.data[column_of(factor)].cat
        codes = column.codes.to_numpy(np.int64)
        return Grouping(factor, list(column.categories), codes, effects, np.array(blocks, np.int64))


def varies_within(values: Floats, level: pd.Series) -> bool:
    """Whether a column changes between the rows of some level."""
    codes = level.cat.codes.to_numpy()
    some = np.zeros(len(level.cat.categories), values.dtype)
    some[codes] = values
    return bool((values != some[codes]).any())


def _for_one_person(formula: Formula) -> Formula:
    """One person's own slopes cannot be told from the group's, so they become fixed terms."""
    own = [group for group in formula.groups if group.factor == (PARTICIPANT,)]
    slopes = [term for group in own for term in summands(group.terms)]
    others = [group for group in formula.groups if group not in own]
    return Formula(" + ".join([formula.fixed, *slopes]), others, formula.offsets)


def _require_slopes_within(design: Design, rows: pd.DataFrame, group: Grouped) -> None:
    factor = ":".join(group.factor)
    for label, values in zip(design.labels, design.values.T, strict=True):
        if label != "Intercept" and not varies_within(values, rows[column_of(factor)]):
            within = "a participant" if factor == PARTICIPANT else f"a level of {factor}"
            raise InputError(
                f"{design.parameter}: '{label}' never changes within {within}, so it cannot have a "
                f"slope for each. Keep it outside the (... | {factor}) brackets."
            )


def _between_options(design: Design, width: int) -> Design:
    """Without the columns that are the same for every option, which cancel in a softmax."""
    each = design.values.reshape(-1, width, len(design.labels))
    differences = (each - each[:, :1]).reshape(-1, len(design.labels))
    if not (differs := differences.any(axis=0)).any():
        raise InputError(
            f"{design.parameter}: '{design.text}' is the same for every option, so it cancels. "
            "Multiply it by accumulator or match."
        )
    kept = design.keeping(differs)
    require_full_rank(design.parameter, kept.labels, differences[:, differs])
    return kept
