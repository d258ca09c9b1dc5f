"""The format in which commands save their figures. It imports nothing heavy."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from effortful.errors import require_one_of

FORMATS = ("pdf", "svg", "png", "none")
FORMAT = ContextVar("figure_format", default="pdf")


@contextmanager
def saving_figures_as(name: str) -> Iterator[None]:
    require_one_of("The figures' format", name, FORMATS)
    token = FORMAT.set(name)
    try:
        yield
    finally:
        FORMAT.reset(token)
