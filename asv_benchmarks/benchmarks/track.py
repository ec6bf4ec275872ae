"""Time and peak memory of every target, ours and the peer's, for airspeed velocity."""

from typing import ClassVar

from .datasets import MissingData
from .targets import all_rows

ROWS = all_rows()


class Targets:
    params: ClassVar = [list(ROWS), ["ours", "peer"]]
    param_names: ClassVar = ["row", "side"]
    timeout = 1200

    def setup(self, name: str, side: str) -> None:
        try:
            self.call = getattr(ROWS[name](), side)
        except MissingData as error:
            raise NotImplementedError(error) from error  # how asv skips a case

    def time_call(self, name: str, side: str) -> None:
        self.call()

    def peakmem_call(self, name: str, side: str) -> None:
        self.call()
