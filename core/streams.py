"""Files as chunks of bytes, so that none is ever whole in memory."""

import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from core.spreadsheets import CHUNK_SIZE

to_json = json.JSONEncoder(ensure_ascii=False, default=datetime.isoformat).encode

# JSON allows these in a string, but `str.splitlines` and some editors end a line at them.
_LINE_BREAKS = "\x85\u2028\u2029"


class Pipe(io.RawIOBase):
    """Holds what a library writes until it is taken."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._taken = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._held += data
        return len(data)

    def tell(self) -> int:
        return self._taken + len(self._held)

    def take(self) -> bytes:
        chunk, self._held = bytes(self._held), bytearray()
        self._taken += len(chunk)
        return chunk


def json_lines(records: Iterable[Any]) -> Iterator[bytes]:
    return encoded(f"{to_json(record)}\n" for record in records)


def encoded(pieces: Iterable[str]) -> Iterator[bytes]:
    """Of JSON text."""
    chunk = bytearray()
    for piece in pieces:
        for character in _LINE_BREAKS:
            if character in piece:
                piece = piece.replace(character, f"\\u{ord(character):04x}")
        chunk += piece.encode()
        if len(chunk) >= CHUNK_SIZE:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def zipped(files: dict[str, Iterable[bytes]]) -> Iterator[bytes]:
    pipe = Pipe()
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in files.items():
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield pipe.take()
    yield pipe.take()
