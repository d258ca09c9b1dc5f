"""The report of a two-block study, and the folder of files that holds it."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from effortful._output import write_csv, write_json
from effortful.errors import listing
from effortful.fitting.result import MISFIT
from effortful.report.fits.fit import write_outputs
from effortful.report.learning.study_figures import (
    behaviour_figure,
    effects_figure,
    foresight_figure,
    groups_figure,
)
from effortful.report.page import house_style
from effortful.report.sections import Section, write_sections
from effortful.studies.claims import p_text
from effortful.studies.learning import Analysis
from effortful.studies.learning.conclusion import regression

LINES = ["starting_drift", "change_in_drift", "starting_threshold", "change_in_threshold"]
_MODEL = ["weight", "learning_rate", "greedy_threshold", "evcl_threshold"]
_FITS = {
    "network": "Block 1 as the network",
    "network_block2": "Block 2 on the network's thresholds",
    "block1": "Block 1 as lines",
    "block2": "Block 2 on the lines",
}
_TONES = {"evcl": "good", "unreliable": "bad"}


def write_study(analysis: Analysis, folder: Path) -> None:
    tables = ("effects", "windows", "trends", "groups", "participants")
    for name in tables:
        write_csv(getattr(analysis, name), folder / f"{name}.csv")
    write_csv(analysis.blocks.excluded, folder / "excluded.csv")
    conclusion, record = analysis.conclusion, analysis.blocks.record
    banners = [(_TONES.get(conclusion.favours, ""), conclusion.headline, conclusion.detail)]
    if analysis.simulated:
        banners.insert(0, ("caution", "These data are simulated.", ""))
    for name, fit in analysis.fits.items():
        (folder / name).mkdir()
        write_outputs(fit, folder / name, note="These data are simulated." * analysis.simulated)
        if fit.verdict.status == "approximate":
            banners += [] if name != "network" else [("caution", "", str(fit.verdict))]
        elif fit.verdict.status != "converged":
            banners.append(("caution", f"{_FITS[name]}:", str(fit.verdict)))
        banners += [("caution", f"{_FITS[name]}: {MISFIT}", sign) for sign in fit.misfits]
    banners += [("caution", "", note) for note in record.notes]
    run = {
        "conclusion": asdict(conclusion),
        **analysis.settings,
        "versions": analysis.block1.run["versions"],
    }
    write_json(run | {"data": asdict(record)}, folder / "run.json")
    with house_style():
        write_sections(
            folder, "Do expectations of learning set the threshold?", _sections(analysis), banners
        )


def _sections(analysis: Analysis) -> list[Section]:
    return [*_network_sections(analysis), *_line_sections(analysis), _data_section(analysis)]


def _links(*names: str) -> dict[str, str]:
    return {f"{_FITS[name]}: the fit and its checks": f"{name}/report.html" for name in names}


def _network_sections(analysis: Analysis) -> list[Section]:
    learner = analysis.network.model.learner
    assert learner
    assert learner.recipe
    settings = learner.recipe[1]
    penalties = listing(f"{q:g}" for q in settings["penalties"])
    return [
        Section(
            "From greedy to EVCL",
            "The learning network is fitted to Block 1's trials. Each person's starting weight and "
            "learning rate then give the threshold that each policy would choose for another such "
            f"block. The threshold over Block 2's first {analysis.settings['window']} trials is "
            "regressed on the greedy one, on EVCL's minus the greedy one, and on Block 1's final "
            "threshold, with the uncertainty in all three carried forward. The middle coefficient, "
            "the foresight, decides the conclusion. It is 0 for people who ignore what they could "
            "learn, and 1 for people who follow EVCL in full.",
            foresight_figure(analysis),
            "Left: estimates and 95% intervals. Right: a point for each person. A flat line is "
            "what the greedy policy and carry-over predict.",
            regression(analysis.effects, "network")
            .reset_index()
            .drop(columns=["analysis", "equation"])[1:],
            links=_links("network_block2"),
        ),
        Section(
            "The learning network",
            "Its weight moves by its mean update, given each trial's response and RT. The "
            f"thresholds are for {settings['rsi']:g} s between trials, and an error that costs "
            f"{penalties} times what a correct answer earns.",
            groups_figure(analysis, _MODEL),
            "Each group's median person, with a 95% interval. Grey points are participants, bar "
            "any far outliers.",
            analysis.groups[analysis.groups["quantity"].isin(_MODEL)],
            links=_links("network"),
        ),
    ]


def _line_sections(analysis: Analysis) -> list[Section]:
    effects, blocks = analysis.effects, analysis.blocks
    default, paper = (
        p_text(regression(effects, name).loc["change_in_drift", "p_one_sided"])
        for name in ("default", "paper")
    )
    return [
        Section(
            "The paper's regressions",
            "These describe Block 1 by straight lines, and assume no learning rule. The default "
            "version carries the lines' uncertainty forward, and gives each slope at the mean of "
            f"the other drift term. Its Eq. 14 has a one-sided {default} for change in drift. The "
            "paper's version treats the estimates as known and gives slopes at zero, which finds "
            f"effects too often. It has {paper}.",
            effects_figure(analysis),
            "Estimates and 95% intervals. EVCL predicts a positive slope on change in drift. The "
            "greedy policy predicts one on starting drift alone, and carry-over one on the final "
            "threshold alone.",
            effects[(effects["term"] != "Intercept") & (effects["analysis"] != "network")],
            links=_links("block2"),
        ),
        Section(
            "Behaviour",
            "Eq. 16 (accuracy) and Eq. 17 (decision time, in seconds) are linear mixed models of "
            "Block 1.",
            behaviour_figure(analysis),
            "Means over participants, with 95% intervals. Learning shows as a falling error rate.",
            analysis.trends,
        ),
        Section(
            "Block 1 as lines",
            "Eqs. 12 and 13 with collapsing bounds. A change is from the first trial to the last. "
            + (
                "Each person's baseline RT informs their t0."
                if "baseline_rt" in blocks.people
                else "There is no baseline task, so t0 comes from Block 1 alone."
            ),
            groups_figure(analysis, LINES),
            "Each group's median person, with a 95% interval. Grey points are participants, as the "
            "network estimates them.",
            links=_links("block1"),
        ),
    ]


def _data_section(analysis: Analysis) -> Section:
    blocks, record, rules = analysis.blocks, analysis.blocks.record, analysis.settings["exclusions"]
    rows = {"Rows read": record.rows}
    rows |= {f"Left out: {why}": n for why, n in record.left_out.items()}
    rows |= {"Block 1 trials": len(blocks.first), "Block 2 trials": len(blocks.second)}
    rows |= {"Baseline trials": record.kept - len(blocks.first) - len(blocks.second)}
    return Section(
        "Data",
        f"{len(blocks.people)} participants were analysed and {len(blocks.excluded)} left out "
        f"(excluded.csv names them). Trials must take {rules['fastest']:g} to "
        f"{rules['slowest']:g} s. People need {rules['min_trials']} such trials and "
        f"{rules['min_accuracy']:.0%} accuracy in Block 1, and at most "
        f"{rules['max_bad_share']:.0%} of other trials there or in Block 2's window.",
        table=pd.DataFrame(rows.items(), columns=["rows", "count"]),
    )
