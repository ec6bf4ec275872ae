"""The `fastlinkage` command."""

import re
from collections.abc import Sequence

from fastlinkage._util.errors import InputError
from fastlinkage.cli._output import report
from fastlinkage.cli._parser import parse

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status.

    Parameters
    ----------
    arguments : sequence of str, optional
        What follows the command's name. The default is this process's own.

    Returns
    -------
    int
        0 on success, 1 after an error, 130 after Ctrl-C, and 141 if the output's reader has gone.

    See Also
    --------
    fastlinkage.cluster : The same work on an array.

    Examples
    --------
    >>> from fastlinkage.cli import main
    >>> main(["cluster", "no such file.csv", "-k", "3"])
    1
    """
    try:
        options = parse(arguments)
        # Only now, so that --help does not wait for PyArrow.
        from fastlinkage.cli._commands import run

        run(options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has had enough
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except InputError as error:
        return _fail(error.for_command())
    except (ValueError, MemoryError, ModuleNotFoundError) as error:
        # The library speaks of its arguments.
        message = re.sub(r'\b(metric|method)="(\w+)"', r"--\1 \2", str(error))
        return _fail(re.sub("^X ", "the input ", message).replace("n_jobs=", "--jobs "))
    return 0


def _fail(message: str) -> int:
    report(" ".join(["fastlinkage: error:", *(message or "out of memory").splitlines()]))
    return 1
