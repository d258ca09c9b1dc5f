"""A report made of sections: each a heading, some text, a figure and a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from effortful._output import write_csv
from effortful.report.gallery import Gallery
from effortful.report.page import write_page


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figure: Figure | None = None
    caption: str = ""
    table: pd.DataFrame | None = None
    #: The name of the figure's file. By default it comes from the last title.
    file: str = ""
    #: Files beside the report to link to, by their description.
    links: dict[str, str] | None = None
    #: For each row of the table, whether to draw the eye to it.
    marked: Sequence[bool] = ()


def write_sections(
    folder: Path,
    title: str,
    sections: Sequence[Section],
    banners: Sequence[tuple[str, str, str]] = (),
    asked: str = "",
) -> None:
    """Write ``report.html``, and each figure under ``figures``.

    The page opens with what was ``asked``, in sentences, and the banners give the answer. Each is
    a tone (good, caution, bad or none), a lead and a text.
    """
    gallery, shown, heading = Gallery(folder), [], title
    for section in sections:
        heading = section.title or heading
        shown.append((section, gallery.add(section.figure, section.file or heading)))
    page = folder / "report.html"
    write_page("sections.html", page, title=title, asked=asked, banners=banners, sections=shown)


def claims_section(claims: pd.DataFrame, folder: Path) -> Section:
    """Write ``claims.csv``, and return the same for the report."""
    write_csv(claims, folder / "claims.csv")
    holds = claims["holds"].map({True: "yes", False: "NO"}).fillna("untested")
    counts = holds.value_counts()
    text = f"{counts.get('yes', 0)} claims hold and {counts.get('NO', 0)} do not."
    if "untested" in counts:
        text += f" {counts['untested']} cannot be tested without the authors' data."
    return Section("Claims", text, table=claims.assign(holds=holds))
