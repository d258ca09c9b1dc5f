"""Whole studies: their designs, simulated cohorts and analyses. Each loads on first use."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from effortful.studies import complexity as complexity
    from effortful.studies import learning as learning
    from effortful.studies.protocol import Protocol

STUDIES = ("learning", "complexity")


def protocol_of(study: str, /, **cohort: Any) -> "Protocol":
    """What planning needs of one of ``STUDIES``, with these settings of its cohort."""
    protocol: Protocol = import_module(f"{__name__}.{study}.protocol").protocol(**cohort)
    return protocol


def __getattr__(name: str) -> ModuleType:
    if name not in STUDIES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
