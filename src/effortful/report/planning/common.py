"""What every report of simulated replicates says and writes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from effortful._output import write_csv, write_json
from effortful.models.links import to_natural
from effortful.planning.replicates import Replicated
from effortful.report.sections import Section, write_sections

Banner = tuple[str, str, str]

_MOST_NOTES = 20


def write_replicated(
    result: Replicated,
    folder: Path,
    title: str,
    lead: list[Banner],
    sections: list[Section],
    tables: dict[str, pd.DataFrame | None],
) -> None:
    for name, table in ({"replicates": result.replicates} | tables).items():
        if table is not None:
            write_csv(table, folder / f"{name}.csv")
    write_json(result.settings, folder / "run.json")

    problems = result.replicates[result.replicates["status"] != "converged"]
    banners = [*lead, ("" if problems.empty else "caution", "", result.tally)]
    if not problems.empty:
        text = "replicates.csv lists them all." if len(problems) > _MOST_NOTES else ""
        sections.append(Section("Replicates with problems", text, table=problems[:_MOST_NOTES]))
    write_sections(folder, title, [*sections, *_settings(result.settings)], banners)


def truth_section(truth: pd.DataFrame) -> Section:
    text = (
        "Each is on the scale of its link, per unit of its predictor, and is drawn for each "
        "replicate between low and high. Those marked typical are assumptions: replace them with "
        "what you know, by --truth or --pilot."
    )
    natural = [
        " to ".join(
            dict.fromkeys(f"{v:.3g}" for v in to_natural(row.scale, np.array([row.low, row.high])))
        )
        if row.term == "Intercept"
        else ""
        for row in truth.itertuples()
    ]
    return Section("True values", text, table=truth.assign(**{"in natural units": natural}))


def rate(share: float, lower: float, upper: float) -> str:
    return f"{share:.0%}; 95% interval {lower:.0%} to {upper:.0%}"


def model_section(title: str, about: dict[str, Any]) -> Section:
    model = about["model"]
    rows = {n: model[n] for n in ("model", "learner") if model[n]}
    rows |= {
        name: f"{f} ({model['links'][name]} link)" if isinstance(f, str) else f"fixed at {f:g}"
        for name, f in model["formulas"].items()
    }
    rows |= {f"{name} in the data": v for name, v in about["unmodelled"].items()}
    rows |= {n: v for n, v in model.items() if v and n not in ("formulas", "links", "scale")}
    return _listed(title, rows)


def _settings(settings: dict[str, Any]) -> list[Section]:
    """A study's own model, if it has just one, and then its design and how it was run."""
    planned = next(iter(settings.get("models", {}).values()), settings)
    rows = planned.get("design", {}) | settings.get("cohort", {})
    rows |= {
        n: settings[n] for n in ("method", "draws", "alpha", "replicates", "seed") if n in settings
    }
    model = [model_section("The model", settings)] if "model" in settings else []
    return [*model, _listed("Settings", rows)]


def _listed(title: str, rows: dict[str, Any]) -> Section:
    table = pd.DataFrame({"setting": list(rows), "value": map(str, rows.values())})
    return Section(title, table=table)
