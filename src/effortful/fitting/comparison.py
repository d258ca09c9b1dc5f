"""Comparing models of the same trials by leave-one-out prediction."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from effortful._display import Shown
from effortful._preference import is_clear
from effortful._progress import part
from effortful._wording import probability, with_probabilities
from effortful.errors import InputError, counted, listing, require_one_of
from effortful.fitting.checking.loo import UNITS
from effortful.fitting.checking.shares import Shares, model_shares
from effortful.fitting.regression import limits
from effortful.fitting.regression.guesses import Guesses
from effortful.fitting.regression.model import Model, varies_within
from effortful.fitting.regression.options import ANSWER
from effortful.fitting.result import Fit, Saved, opened

#: For comparing by participant to be the default.
LEAST_PEOPLE = 5
#: The protected exceedance probability above which a model is called the commonest.
EXCEEDANCE = 0.95


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    #: A row for each model, best first. ``difference`` is its elpd less the best one's.
    table: pd.DataFrame
    #: ``Fit.loo`` of every model, with its name in ``model``.
    pointwise: pd.DataFrame
    #: Each one's response model, formulas and fixed values.
    formulas: pd.DataFrame
    #: What was left out: each "trial", or each "participant".
    by: str = "trial"
    #: By participant: each model's share of people, which ``table`` also has.
    shares: Shares | None = None

    @property
    def preferred(self) -> str | None:
        """The model that clearly leads all the others, if there is one and all converged."""
        usable = (self.table["status"] != "not converged").all()
        return self.table["model"].iloc[0] if usable and not self._close else None

    @property
    def conclusion(self) -> str:
        best, second = self.table.iloc[0], self.table.iloc[1]
        if (self.table["status"] == "not converged").any():
            return "No conclusion, since a fit did not converge."
        return " ".join([self._on_prediction(best, second), *self._on_shares()])

    def _on_prediction(self, best: pd.Series, second: pd.Series) -> str:
        whom = " a new participant" if self.shares else ""
        lead = f"{-second['difference']:,.1f} (SE {second['difference_se']:,.1f}) in elpd"
        if self.preferred is not None:
            return f"'{best['model']}' predicts{whom} best. It leads '{second['model']}' by {lead}."
        return (
            f"The data do not tell '{best['model']}' from {listing(map(repr, self._close))}. "
            f"'{best['model']}' leads '{second['model']}' by {lead}."
        )

    def _on_shares(self) -> Iterator[str]:
        if self.shares:
            top = self.table.loc[self.table["protected_exceedance"].idxmax()]
            share = "{share:.0%} of people ({share_lower:.0%} to {share_upper:.0%})".format(**top)
            size = probability(top["protected_exceedance"])
            lead = "is the commonest" if self.commonest else "is not clearly the commonest"
            yield (
                f"'{top['model']}' {lead}: it has {share}, and a protected exceedance probability "
                f"{size if size[0] in '<>' else f'of {size}'}."
            )

    @property
    def commonest(self) -> str | None:
        """By participant, the model that most people clearly follow, if there is one."""
        if not self.shares or (self.table["status"] == "not converged").any():
            return None
        clear = self.table[self.table["protected_exceedance"] > EXCEEDANCE]
        return clear["model"].iloc[0] if len(clear) else None

    @property
    def cautions(self) -> list[str]:
        notes = []
        if self.by == "trial" and "learner" in self.formulas.index:
            notes.append(
                "A learner's trials depend on each other, so leaving one out at a time can flatter "
                f"it. With {LEAST_PEOPLE} people or more, compare by participant."
            )
        for row in self.table.itertuples():
            if row.status == "approximate":
                notes.append(f"'{row.model}' is a Laplace fit, so its elpd is approximate.")
            elif row.status != "converged":
                notes.append(f"The fit of '{row.model}' has {row.status}.")
            if row.unreliable:
                notes.append(
                    f"'{row.model}' has {counted(row.unreliable, self.by)} with a high Pareto k, "
                    "where its elpd is probably too high."
                )
        if self.table["unreliable"].any():
            best, second = self.table.iloc[0], self.table.iloc[1]
            notes.append(
                f"On the {self.by}s that are reliable in every model, '{second['model']}' differs "
                f"from '{best['model']}' by {second['reliable_difference']:,.1f}."
            )
        return notes

    @property
    def _close(self) -> list[str]:
        others = self.table.iloc[1:]
        margin = others["difference_se"]
        if self.shares:  # a standard error from a few people is itself uncertain
            margin = margin * stdtrit(len(self.shares.people) - 1, 0.975) / ndtri(0.975)
        return list(others.loc[~is_clear(-others["difference"], margin), "model"])

    def _shown(self) -> tuple[str, pd.DataFrame]:
        table = with_probabilities(self.table)
        rounded = {
            name: v.map(
                ("{:.2f}" if self.shares and name in self.shares.table else "{:.1f}").format
            )
            for name, v in table.select_dtypes("float").items()
        }
        return "\n".join([self.conclusion, *self.cautions]), table.assign(**rounded)


def compare(
    fits: Mapping[str, Saved] | Iterable[Saved],
    by: str | None = None,
    *,
    progress: bool | None = None,
) -> Comparison:
    """Rank fits of the same trials by how well each predicts what is left out (PSIS-LOO).

    Args:
        fits: Fits or their paths, in a list or by name. Paths are opened one at a time.
        by: ``"trial"`` to predict a new trial by these people, or ``"participant"`` to predict a
            new person, which also gives each model's share of people. That is the default with
            five people or more, if a fit has a learner or the fits differ in a predictor that is
            constant within people.
    """
    named = list(fits.items()) if isinstance(fits, Mapping) else _named(fits)
    if len(dict(named)) < max(len(named), 2):
        raise InputError("Give at least two fits to compare, each once.")
    by = _unit(opened(saved).model for _, saved in named) if by is None else by
    require_one_of("What is left out", by, UNITS)
    scores: dict[str, pd.DataFrame] = {}
    formulas, statuses = {}, {}
    first: list[pd.DataFrame] = []
    for name, saved in named:
        fit = opened(saved)
        codings = _outcomes(fit)
        first = first or codings
        matches = [(a.index, b.index) for a in first for b in codings if np.array_equal(a, b)]
        if not matches:
            raise InputError(
                f"'{named[0][0]}' and '{name}' were fitted to different trials or responses "
                f"({len(first[0]):,} and {len(codings[0]):,}), so their predictions cannot be "
                "compared. Fit both with the same files, --keep, --deadline and --rt-range, and "
                "only rows that have every predictor."
            )
        with part(name):
            scores[name] = own = fit.loo(by, progress=progress)
        if by == "trial":
            scores[name] = own.loc[matches[0][1]].set_axis(matches[0][0]).sort_index()
        specification = fit.model.specification
        learner = {"learner": specification.learner.name} if specification.learner else {}
        formulas[name] = {"model": specification.model.name} | learner | specification.formulas
        statuses[name] = fit.verdict.status
    table, shares = _ranking(scores), None
    if by == "participant":
        evidence = {name: own.set_index("participant")["elpd"] for name, own in scores.items()}
        shares = model_shares(pd.DataFrame(evidence))
        table = table.join(shares.table, on="model")
        scores = {
            n: own.assign(probability=shares.people[n].to_numpy()) for n, own in scores.items()
        }
    return Comparison(
        table.assign(status=table["model"].map(statuses)),
        pd.concat(scores, names=["model"]).reset_index("model").reset_index(drop=True),
        pd.DataFrame(formulas).rename_axis("parameter"),
        by,
        shares,
    )


def _unit(models: Iterable[Model]) -> str:
    """Leaving out trials is invalid for a learner, and blind to what differs between people."""
    kinds = set()
    for model in models:
        if len(model.participants) < LEAST_PEOPLE:
            return "trial"
        if model.learner:
            return "participant"
        between = (
            (name, label)
            for name, own in model.regressions.items()
            for label, values in zip(own.fixed.labels, own.fixed.values.T, strict=True)
            if np.ptp(values) and not varies_within(values, model.rows_of(own)["participant"])
        )
        kinds.add(frozenset(between))
    return "participant" if len(kinds) > 1 else "trial"


def _named(fits: Any) -> list[tuple[str, Saved]]:
    listed = [fits] if isinstance(fits, Fit | str | os.PathLike) else fits
    return [(f"model {i}" if isinstance(f, Fit) else str(f), f) for i, f in enumerate(listed, 1)]


def _outcomes(fit: Fit) -> list[pd.DataFrame]:
    """What a fit explains, in an order that does not depend on its files'.

    There is a table for each way in which another model could have coded the same responses.
    """
    data, specification = fit.model.data, fit.model.specification
    low, high = specification.rt_range or (0.0, None)
    deadline = np.where(data["response"].isna(), limits.at(specification.deadline, data), 0.0)
    times = {"rt": data["rt"], "deadline": deadline, "low": low, "high": limits.at(high, data)}
    table = (
        pd.DataFrame(times)
        .round(9)
        .fillna(0.0)
        .assign(participant=data["participant"].astype("str"))
    )
    table["choices"] = Guesses.of(specification, data).choices
    codings = [data["response"]]
    if len(specification.options) == 2:
        codings.append(1 - data["response"])
        if ANSWER in data:
            codings.append(1 - (data["response"] - data[ANSWER]).abs())
    order = ["participant", "rt", "deadline", "response"]
    return [table.assign(response=own.fillna(-1.0)).sort_values(order) for own in codings]


def _ranking(scores: dict[str, pd.DataFrame]) -> pd.DataFrame:
    elpd, p_loo, shape, reliable = (
        pd.DataFrame({name: table[column] for name, table in scores.items()})
        for column in ("elpd", "p_loo", "pareto_k", "reliable")
    )
    behind = elpd.sub(elpd[elpd.sum().idxmax()], axis=0)
    columns = {
        "elpd": elpd.sum(),
        "se": elpd.sem() * len(elpd),
        "p_loo": p_loo.sum(),
        "difference": behind.sum(),
        "difference_se": behind.sem() * len(elpd),
        "reliable_difference": behind[reliable.all(axis=1)].sum(),
        "unreliable": (~reliable).sum(),
        "max_pareto_k": shape.max(),
    }
    table = pd.DataFrame(columns).sort_values("elpd", ascending=False, kind="stable")
    return table.rename_axis("model").reset_index()
