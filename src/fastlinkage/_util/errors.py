"""An error whose advice can be given in Python or in the command's options."""

import re
from typing import NamedTuple


class Remedy(NamedTuple):
    """One way to mend the input. It is shown as the sentence "`condition`, advice."

    The advice is given for Python and for the command. It is None where that interface has no
    such remedy.
    """

    condition: str
    python: str | None
    command: str | None = None


class InputError(ValueError):
    """A problem, stated without advice, and its remedies. `str` gives those for Python."""

    def __init__(self, problem: str, *remedies: Remedy) -> None:
        # Pickle rebuilds an exception from these arguments.
        super().__init__(problem, *remedies)
        self.problem, self.remedies = problem, remedies

    def __str__(self) -> str:
        return _message(self.problem, [(way.condition, way.python) for way in self.remedies])

    def for_command(self) -> str:
        """The message for someone who gave a file and options."""
        problem = re.sub(r"(^|(?<=of )|(?<=but ))X\b", "the input", self.problem)
        return _message(problem, [(way.condition, way.command) for way in self.remedies])


def _message(problem: str, remedies: list[tuple[str, str | None]]) -> str:
    sentences = [f"{when}, {advice}" if when else advice for when, advice in remedies if advice]
    return " ".join(
        [f"{problem.removesuffix('.')}.", *(f"{text[0].upper()}{text[1:]}." for text in sentences)]
    )
