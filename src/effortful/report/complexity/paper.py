"""The report that reproduces the paper."""

from pathlib import Path

import pandas as pd
import xarray as xr

from effortful._output import write_netcdf
from effortful.changepoint import worth
from effortful.report.complexity import paper_figures as figures
from effortful.report.complexity.fit_figures import gains_figure, shares_figure
from effortful.report.complexity.kernel_figures import floor_figure, theory_figure
from effortful.report.complexity.study import (
    FLOOR_CAPTION,
    GAINS_CAPTION,
    SHARES_CAPTION,
    THEORY_CAPTION,
    write_study,
)
from effortful.report.page import house_style
from effortful.report.sections import Section, claims_section, write_sections
from effortful.studies.complexity import Analysis
from effortful.studies.complexity.verdicts import verdict

_CAPTIONS = {
    2: (
        "Simulated sequences, and the ideal observer. With more noise it averages over more "
        "steps. With more volatility its prediction stays nearer the mean."
    ),
    3: (
        "Redundancy is the log10 ratio of the curvatures of the error at the best two-unit "
        "mixture, shown up to 4. Alignment is 1 when the flat direction points at the best "
        "single unit. Where a second unit gains nothing beyond sampling error, redundancy counts "
        "as infinite and alignment as 1, which gives the solid yellow. Both problems have the "
        "same optimum, so they share this figure."
    ),
    4: (
        "Operations, the power law of inaccuracy on complexity, and slices through it. The "
        "dashed lines mark an inaccuracy of 10%. The first few operations buy most of the "
        "accuracy."
    ),
    5: (
        "The simplest adequate strategy. The left column is the paper's criterion. Adaptive "
        "strategies (orange and black) are needed only at low volatility. The right column uses "
        "the absolute loss, by which evidence is enough at low noise."
    ),
    6: (
        "The complexity with the most reward for its cost, on the fitted power law. Values in "
        "the hundreds and above lie beyond every strategy that was fitted."
    ),
}


def write_reproduction(
    maps: xr.Dataset,
    study: Analysis,
    claims: pd.DataFrame,
    folder: Path,
    beads: Analysis | None = None,
) -> None:
    write_netcdf(maps.merge(worth(maps)), folder / "maps.nc")
    method = (
        f"There are {maps.sizes['volatility']} volatilities and {maps.sizes['noise']} noise "
        "levels. The five fixed strategies' errors are exact. The mixtures and Bayes are scored "
        f"on at least {maps.attrs['steps']:,} simulated steps that were not used for tuning. "
        "maps.nc holds every value."
    )
    with house_style():
        drawn = [
            (2, "the task", "", figures.figure_2(maps.attrs["seed"])),
            (3, "when a second unit is redundant", "", figures.figure_3(maps)),
            *(
                (4, f"diminishing returns in {p}", f"_{p}", figures.figure_4(maps, p))
                for p in ("prediction", "estimation")
            ),
            (5, "simple is usually best", "", figures.figure_5(maps)),
            (6, "the best complexity", "", figures.figure_6(maps)),
        ]
        sections = [
            Section(
                f"Fig. {n}: {title}",
                figure=figure,
                caption=_CAPTIONS[n],
                file=f"figure_{n}{suffix}",
            )
            for n, title, suffix, figure in drawn
        ]
        title = "Tavoni, Doi, Pizzica, Balasubramanian & Gold (2022), reproduced"
        write_sections(
            folder,
            title,
            [
                *sections,
                *_figure_7(study),
                *(_beads(beads, folder) if beads else ()),
                claims_section(claims, folder),
            ],
            [("", "", method)],
        )


def _beads(beads: Analysis, folder: Path) -> list[Section]:
    (folder / "beads").mkdir()
    write_study(beads, folder / "beads")
    text = (
        f"These {beads.participants} people are from the file that was given. The authors "
        "publish theirs in gaiat/Modeling-Human-Inference. Each condition's world is measured "
        "from its sequences, whatever its name says. A gain is largest where strategies differ "
        "most, so its peak does not by itself show that people change their strategy."
    )
    verdicts = [
        (*row, *verdict(beads, row[0])[:1])
        for row in beads.conditions[["condition", "volatility", "reliability"]].to_numpy()
    ]
    table = pd.DataFrame(verdicts, columns=["condition", "volatility", "reliability", "verdict"])
    links = {"The whole analysis": "beads/report.html"}
    return [
        Section("The beads experiment", text, table=table, links=links),
        Section("", "", floor_figure(beads), FLOOR_CAPTION, file="beads_kernels"),
        Section("", "", gains_figure(beads), GAINS_CAPTION, file="beads_gains"),
        Section("", "", shares_figure(beads), SHARES_CAPTION, file="beads_shares"),
    ]


def _figure_7(study: Analysis) -> list[Section]:
    text = (
        f"The card study's data are not available. These {study.participants} people are "
        "simulated: each uses the simplest strategy within their own tolerance, ignores a loss "
        "too small to notice, and answers with noise. So they show what the analysis finds when "
        "the theory is true, and are no evidence that it is."
    )
    figures = theory_figure(study), floor_figure(study)
    for figure in figures:
        figure.supylabel("simulated people", weight="bold")
    return [
        Section(
            "Fig. 7: the card study, simulated", text, figures[0], THEORY_CAPTION, file="figure_7"
        ),
        Section("", "", figures[1], FLOOR_CAPTION, study.tests, "figure_7_floor"),
    ]
