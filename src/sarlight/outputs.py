"""Files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from sarlight.errors import InputError, OutputError

StrPath: TypeAlias = str | os.PathLike[str]


def as_paths(paths: StrPath | Sequence[StrPath]) -> list[Path]:
    """One path or several as a list, which must not be empty."""
    if listed := [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]:
        return listed
    raise InputError("No path is given; give at least one.")


def check_free(output: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse to replace an input ever, and any other file without `overwrite`."""
    if not output.exists():
        return
    if output.is_dir():
        raise OutputError(f"{output} is a folder; give a file name.")
    if any(path.exists() and output.samefile(path) for path in inputs):
        raise OutputError(f"{output} is also an input; choose another output name.")
    if not overwrite:
        raise OutputError(f"{output} already exists; choose another name or add --overwrite.")


@contextmanager
def staged(output: Path) -> Iterator[Path]:
    """Yield a scratch path with the name of `output`, in a hidden folder beside it.

    On success, every file then in that folder moves beside `output`, which itself moves last.
    """
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".sarlight-", dir=output.parent) as scratch:
            yield Path(scratch, output.name)
            for path in sorted(Path(scratch).iterdir(), key=lambda path: path.name == output.name):
                path.replace(output.with_name(path.name))
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"Cannot write {output} ({cause}); check the folder and its free space.") from error
