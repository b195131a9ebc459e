"""The `sarlight` command."""

import io
import sys

import typer

from sarlight.cli import preparing, training, translating  # noqa: F401 (they register their verbs)
from sarlight.cli.app import app
from sarlight.errors import SarlightError


def main() -> None:
    """Run the command. A user's mistake ends in one line on stderr and a non-zero exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(standalone_mode=False, args=sys.argv[1:] or ["--help"], prog_name="sarlight"))
    except SarlightError as error:
        message, status = str(error), 1
    except typer.TyperException as error:
        message, status = f"{error.format_message()} See --help.", 2
    print("sarlight:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
