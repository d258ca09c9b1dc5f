"""The report of a model recovery."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure

from effortful._wording import renamed
from effortful.errors import counted
from effortful.planning.model_recovery import TIE, UNDECIDED, ModelRecovery
from effortful.report.lettering import Labels, lettered
from effortful.report.page import BLACK, DOUBLE_COLUMN, house_style, panels
from effortful.report.planning.common import model_section, rate, truth_section, write_replicated
from effortful.report.sections import Section

_NO_WINNER = dict(
    zip(
        UNDECIDED, ["no model clearly wins", "a fit does not converge", "a step fails"], strict=True
    )
)
_CHARACTERS = 90  # across the figure
_MOST_WITH_INTERVALS = 10  # columns, past which only the table has room for them


def summary(recovery: ModelRecovery) -> list[str]:
    """For each true model, how often it wins, loses and ties."""
    lines = []
    for true, rows in recovery.table.groupby("true", sort=False):
        own = rows.set_index("winner")
        counts, wins = own["count"], rate(*own.loc[true, ["share", "lower", "upper"]])
        others = [
            f"{_NO_WINNER.get(name, f'{name!r} wins')} in {count:,}"
            for name, count in counts[counts > 0].items()
            if name != true
        ]
        lines.append(
            f"When '{true}' is true, it wins in {counts[true]:,} of "
            f"{counted(counts.sum(), 'data set')} ({wins}){'; '.join(['', *others])}."
        )
    return lines


def write_model_recovery(recovery: ModelRecovery, folder: Path) -> None:
    by = recovery.settings["by"] or "trial or participant"
    with house_style():
        sections = [
            Section(
                "Which model wins",
                f"Every model is fitted to each simulated data set, and scored on predicting a new "
                f"{by}. One wins if it clearly leads all the others, and otherwise the result is "
                f"'{TIE}'. A model that contains the true one usually ties with it. In the table, "
                "leads is the share in which a model had the highest score, however narrowly.",
                confusion_figure(recovery),
                "Each row's shares add up to 100%, with 95% intervals for the Monte Carlo error. "
                "A design that tells the models apart has a dark diagonal.",
                recovery.table,
                file="confusion",
            ),
            truth_section(recovery.truth),
            *(
                model_section(f"The model '{name}'", own)
                for name, own in recovery.settings["models"].items()
            ),
        ]
        people, trials = recovery.replicates.loc[0, ["people", "trials"]]
        write_replicated(
            recovery,
            folder,
            f"Model recovery for {people:,} people × {trials:,} trials",
            [("", "", line) for line in summary(recovery)],
            sections,
            {"confusion": recovery.table, "scores": recovery.scores, "truth": recovery.truth},
        )


@house_style()
def confusion_figure(recovery: ModelRecovery, *, labels: Labels = None) -> Figure:
    """How often each model wins when each is true, with 95% intervals."""
    shares = recovery.confusion
    models, results = shares.shape
    figure, (ax,) = panels(1, height=0.9 + 0.6 * models)
    figure.set_figwidth(DOUBLE_COLUMN)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for i, row in enumerate(recovery.table.itertuples()):
        interval = f"\n{100 * row.lower:.0f} to {100 * row.upper:.0f}"
        text = f"{row.share:.0%}" + interval * (results <= _MOST_WITH_INTERVALS)
        colour = "white" if row.share > 0.6 else BLACK
        ax.text(i % results, i // results, text, ha="center", va="center", color=colour)
    ax.axvline(models - 0.5, color=BLACK, linewidth=0.8)
    names = [renamed(name, labels or {}) for name in shares.columns]  # before they are wrapped
    width = max(_CHARACTERS // results, 6)
    ax.set_xticks(range(results), [textwrap.fill(name, width) for name in names])
    ax.set_yticks(range(models), shares.index)
    ax.set(xlabel="winner", ylabel="true model")
    return lettered(figure, labels)
