import mmap
from struct import Struct
from typing import Any


class SharedRows:
    """Rows of numbers that a process shares with its forks, so make them before the web server
    forks. There is no lock for a killed process to hold on to: a rare update is lost instead."""

    def __init__(self, layout: str, count: int) -> None:
        self._row = Struct(layout)
        self._count = count
        self._memory = mmap.mmap(-1, self._row.size * count)

    def __getitem__(self, key: int) -> tuple[Any, ...]:
        return self._row.unpack_from(self._memory, self._offset(key))

    def __setitem__(self, key: int, values: tuple[float, ...]) -> None:
        # Not pack_into, which zeroes the row first, for another process to read.
        start = self._offset(key)
        self._memory[start : start + self._row.size] = self._row.pack(*values)

    def _offset(self, key: int) -> int:
        return key % self._count * self._row.size
