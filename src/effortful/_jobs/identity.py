"""Digests that change whenever a job's result could."""

import json
from collections.abc import Mapping
from functools import cache, partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from effortful.errors import InputError

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "nutpie", "arviz-stats")


@runtime_checkable
class Recipe(Protocol):
    """Something that this package's code can make again from plain data."""

    recipe: Any


@cache
def versions() -> dict[str, str]:
    """Of this package, and of the libraries that its numbers depend on."""
    return {name: version(name) for name in ("effortful", *_LIBRARIES)}


@cache
def software() -> str:
    """A digest of this package's source and of ``versions``."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    return digest([versions(), [file.read_text(encoding="utf-8") for file in files]])


def digest(value: Any) -> str:
    return sha256(json.dumps(_described(value)).encode()).hexdigest()[:32]


def _described(value: Any) -> Any:
    """Everything about a value, as JSON. Only the package's own code is known by its name."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple() | range():
            return [_described(part) for part in value]
        case Mapping():
            return {"mapping": _described(list(value.items()))}
        case np.ndarray() | np.generic():
            return {"array": _described(value.tolist())}
        case pd.DataFrame():
            levels = [list(c.cat.categories) for _, c in value.select_dtypes("category").items()]
            cells = sha256(pd.util.hash_pandas_object(value).to_numpy().tobytes()).hexdigest()
            return {"frame": _described([dict(value.dtypes.astype("str")), levels, cells])}
        case partial():
            return {"partial": _described([value.func, value.args, value.keywords])}
        case MethodType():
            return {"method": _described([value.__func__, value.__self__])}
        case Recipe():
            return {"recipe": _described(value.recipe)} if value.recipe else _by_name(value)
    return _by_name(value)


def _by_name(value: Any) -> Any:
    named = value if isinstance(value, type | FunctionType) else type(value)
    name = f"{named.__module__}.{named.__qualname__}"
    if not name.startswith("effortful.") or "<" in name:
        raise InputError(
            f"Jobs that use {name} cannot be kept, since a change to it would go unnoticed. Run "
            "them without a folder to keep them in."
        )
    return {name: None if named is value else _described(vars(value))}
