"""An array that is filled batch by batch."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hushrules.base import limits


class GrowingArray:
    """Spares joining the batches, which would hold a whole table twice."""

    def __init__(self, dtype: DTypeLike, likely_size: int) -> None:
        # Room that is never written takes no memory.
        self._room = np.empty(min(likely_size * 5 // 4, limits.MAX_FILE_ROWS // 5), dtype)
        self.size = 0

    def extend(self, values: NDArray[Any]) -> None:
        end = self.size + len(values)
        if end > len(self._room):
            room = np.empty(max(end, 2 * self.size), self._room.dtype)
            room[: self.size] = self.values
            self._room = room
        self._room[self.size : end] = values
        self.size = end

    @property
    def values(self) -> NDArray[Any]:
        return self._room[: self.size]
