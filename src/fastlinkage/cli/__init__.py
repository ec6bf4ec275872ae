"""The `fastlinkage` command."""

import os
import re
import sys
from collections.abc import Sequence

from fastlinkage.cli._commands import run
from fastlinkage.cli._parser import parse

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status.

    Parameters
    ----------
    arguments : sequence of str, optional
        What follows the command's name. The default is this process's own.
    """
    try:
        run(parse(arguments))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, MemoryError, ModuleNotFoundError) as error:
        # The library speaks of its arguments.
        message = re.sub(r'\b(metric|method)="(\w+)"', r"--\1 \2", str(error))
        return _fail(re.sub("^X ", "the input ", message))
    return 0


def _fail(message: str) -> int:
    print("fastlinkage: error:", *(message or "out of memory").splitlines(), file=sys.stderr)
    return 1
