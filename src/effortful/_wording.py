"""Labels and probabilities as people read them, in figures, tables and the terminal."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from os.path import commonprefix
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

#: The columns that hold probabilities, in any table.
PROBABILITIES = ("p_positive", "p_negative", "in_rope", "protected_exceedance", "probability")


def probability(value: float) -> str:
    """To three places, and never as certainty, which no number of draws can show.

    >>> [probability(p) for p in (0, 0.25, 0.9996)]
    ['< 0.001', '0.250', '> 0.999']
    """
    if math.isnan(value):
        return ""
    return "< 0.001" if value < 0.001 else "> 0.999" if value > 0.999 else f"{value:.3f}"


def with_probabilities(table: "pd.DataFrame") -> "pd.DataFrame":
    """A table for reading, with its ``PROBABILITIES`` as text."""
    numbers = table.select_dtypes("number").columns.intersection(list(PROBABILITIES))
    return table.assign(**{name: table[name].map(probability) for name in numbers})


def shortened(labels: Iterable[object], width: int) -> list[str]:
    """Each label in at most ``width`` characters. Those that differed still do.

    >>> shortened(["study/pilot/session_1/trials", "study/pilot/session_2/trials"], 16)
    ['study/p…1/trials', 'study/p…2/trials']
    """
    texts = list(map(str, labels))
    short = {text: _without_middle(text, width) for text in texts}
    for shared, count in Counter(short.values()).items():
        alike = [text for text, own in short.items() if own == shared] if count > 1 else []
        start = len(commonprefix(alike))  # noqa: RUF071  (they need not be paths)
        short |= {text: _around(text, start, width) for text in alike if len(text) > width}
    taken = {text for text in short if len(text) <= width}
    for text in (text for text in short if len(text) > width):
        stem, number = short[text], 1
        while short[text] in taken:
            number += 1
            short[text] = f"{stem[: width - len(str(number)) - 2]} #{number}"
        taken.add(short[text])
    return [short[text] for text in texts]


def _without_middle(text: str, width: int) -> str:
    head = (width - 1) // 2
    return text if len(text) <= width else f"{text[:head]}…{text[head + 1 - width :]}"


def _around(text: str, position: int, width: int) -> str:
    """The beginning, and the part from just before a position."""
    head = width // 3
    room = width - head - 1
    rest = text[max(min(position - 2, len(text) - room), head) :]
    return f"{text[:head]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}"


def renamed(text: str, labels: Mapping[str, str]) -> str:
    """With each whole word or phrase replaced, the longest first.

    >>> renamed("phase 1, gain 0.1", {"phase 1": "late", "1": "one", "gain": "reward"})
    'late, reward 0.1'
    """
    new = {" ".join(str(old).split()): str(own) for old, own in labels.items() if str(old).strip()}
    if not new:
        return text
    phrases = (r"\s+".join(map(re.escape, old.split())) for old in sorted(new, key=len)[::-1])
    whole = rf"(?<![\w-])(?<!\d\.)(?:{'|'.join(phrases)})(?!\w|\.\d)"
    return re.sub(whole, lambda found: new[" ".join(found[0].split())], text)
