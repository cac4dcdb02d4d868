from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    """The default size keeps an `IN` list well within what either database takes."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
