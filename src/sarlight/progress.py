"""How long jobs report to their caller."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called with the name of the current stage and the finished share of it, from 0 to 1."""


def silent(stage: str, share: float) -> None:
    """The `Progress` that reports nothing."""
