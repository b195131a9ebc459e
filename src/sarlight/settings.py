"""What users set: in the TOML files that they type, and in the environment."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sarlight.errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML ({error}); correct that line.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path.") from None


def nearest(name: str, known: Iterable[str]) -> str:
    """The fix for a misspelt name, to end a message with."""
    choices = sorted(known)
    close = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(choices)}."


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sarlight")
    return Path(os.environ.get("SARLIGHT_CACHE") or base)
