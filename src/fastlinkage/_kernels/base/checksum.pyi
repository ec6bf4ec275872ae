from typing import Any

from numpy.typing import NDArray

def checksum(words: NDArray[Any]) -> int: ...
