"""How a result shows itself, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from html import escape
from typing import Any

import pandas as pd

from effortful._wording import with_probabilities

_STYLE: dict[str, Any] = {
    "index": False,
    "na_rep": "",
    "float_format": "{:.4g}".format,
    "max_rows": 60,
}


class Shown(ABC):
    @abstractmethod
    def _shown(self) -> tuple[str, pd.DataFrame]:
        """A few lines of text, and the main table."""

    def __repr__(self) -> str:
        text, table = self._shown()
        return f"{text}\n\n{with_probabilities(table).to_string(**_STYLE)}"

    def _repr_html_(self) -> str:
        text, table = self._shown()
        lines = "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())
        return f"<div>{lines}{with_probabilities(table).to_html(**_STYLE, border=0)}</div>"
