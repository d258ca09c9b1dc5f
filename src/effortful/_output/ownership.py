"""Which of a folder's files a command wrote, and so which it may replace."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from effortful._output import unmarked
from effortful._output.files import SCRATCH, whole_file, write_json
from effortful.errors import InputError, listing

#: A hidden file in every results folder. It is a stored format.
MARK, FORMAT = ".effortful.json", 1
#: The commands whose folder is a study's own data, and not something made from it.
_WRITE_DATA = ("experiment export",)
_CLUTTER = (MARK, ".DS_Store", "Thumbs.db")

Inputs: TypeAlias = Iterable[Path | None]


@dataclass(frozen=True)
class Mark:
    command: str
    #: Each file's SHA-256, by its path in the folder. It has two while it is being replaced.
    files: dict[str, list[str]]

    @classmethod
    def of(cls, folder: Path, command: str, names: Iterable[str] | None = None) -> "Mark":
        """These files of a folder as they are now. By default, all of them."""
        if names is None:
            names = (f.relative_to(folder).as_posix() for f in folder.rglob("*") if f.is_file())
        return cls(command, {name: [_digest(folder / name)] for name in sorted(names)})

    @classmethod
    def read(cls, folder: Path, command: str) -> "Mark":
        """The results now in a folder. If there are none, they count as ``command``'s."""
        owner, names = _owner(folder)
        return cls.of(folder, owner if names else command, names)

    def joined(self, other: "Mark") -> "Mark":
        names = sorted(self.files | other.files)
        return Mark(
            other.command, {n: self.files.get(n, []) + other.files.get(n, []) for n in names}
        )

    def write(self, folder: Path) -> None:
        with whole_file(folder / MARK) as temporary:
            write_json({"format": FORMAT, "command": self.command, "files": self.files}, temporary)


def is_results(folder: Path) -> bool:
    """Whether a command wrote results or simulations here. A study's exported data are neither."""
    command, names = _owner(folder)
    if not names:  # it may be what is left of results from before folders were marked
        return all((folder / name).exists() for name in ("report.html", "run.json"))
    return command not in _WRITE_DATA


def require_writable(target: Path, command: str, *, overwrite: bool, inputs: Inputs = ()) -> Mark:
    """Refuse a folder that ``command`` may not write to. Returns the results that it replaces."""
    if not target.exists():
        return Mark(command, {})
    if not target.is_dir():
        raise InputError(f"{target} is a file. Give --out a folder.")
    owner, names = _owner(target)
    if names and owner != command:
        raise InputError(
            f"{target} holds the results of 'effortful {owner}', and --overwrite replaces only a "
            "command's own. Choose another --out."
        )
    held = (f for f in target.iterdir() if f.name not in _CLUTTER)
    if not overwrite and any(not file.name.startswith(SCRATCH) for file in held):
        raise InputError(f"{target} is not empty. Choose another --out, or pass --overwrite.")
    for given in inputs:
        if given and given.is_file() and any(given.samefile(target / name) for name in names):
            raise InputError(f"{given} is an input, and would be replaced. Choose another --out.")
    earlier = Mark.of(target, command, names)
    _require_unchanged(target, earlier)
    require_free(target, unmarked.usual_files(command) - earlier.files.keys(), command)
    return earlier


def require_free(target: Path, names: Iterable[str], command: str) -> None:
    """Refuse to write files where the user has something of their own."""
    if taken := sorted(
        name for name in names if (target / name).exists() or _diverted(target, name)
    ):
        raise InputError(
            f"{target} already has {listing(taken)}, which 'effortful {command}' did not write "
            "and will not replace. Move what is there, or choose another --out."
        )


def _require_unchanged(folder: Path, now: Mark) -> None:
    """A file that has been edited holds the user's own work."""
    written = _stored(folder) or now
    if edited := [name for name, (sha,) in now.files.items() if sha not in written.files[name]]:
        raise InputError(
            f"In {folder}, {listing(edited)} changed after it was written, so --overwrite will "
            "not replace it. Move or delete it, or choose another --out."
        )


def _owner(folder: Path) -> tuple[str, list[str]]:
    """The command that wrote results here, and those of its files that are still there."""
    mark = _stored(folder)
    command, names = (mark.command, list(mark.files)) if mark else unmarked.recognise(folder)
    return command, [n for n in names if not _diverted(folder, n) and (folder / n).is_file()]


def _stored(folder: Path) -> Mark | None:
    """A mark that cannot be read vouches for nothing."""
    try:
        content = json.loads((folder / MARK).read_text(encoding="utf-8"))
        files = {name: list(digests) for name, digests in content["files"].items()}
        return Mark(str(content["command"]), files) if content["format"] == FORMAT else None
    except (OSError, AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return None


def _diverted(folder: Path, name: str) -> bool:
    """Whether a path leaves the folder, or passes through a link or a file."""
    path = Path(name)
    if path.anchor or ".." in path.parts:
        return True
    through = [folder / parent for parent in path.parents[:-1]]
    return (
        any(step.is_symlink() or step.is_file() for step in through) or (folder / path).is_symlink()
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
