"""CSV that a spreadsheet opens as it was meant: in UTF-8, and with text that stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

CHUNK_SIZE = 64 * 1024
# Excel holds 32,767 UTF-16 units in a cell. One is kept for the mark before a formula.
CELL_UNITS = 32_766
CUT = "… [Cut to fit a spreadsheet's cell. The JSON Lines and Parquet files have all of it.]"

# Text that already looks guarded gets another mark, so that taking one off restores any text.
_FORMULA = re.compile(r"'*(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def csv_chunks(rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    # Without the byte-order mark, Excel reads the file in the system's code page.
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow([cell_text(value) for value in row])
        if buffer.tell() >= CHUNK_SIZE:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def fitted(value: Any) -> Any:
    """The value, or as much of its text as a cell holds and a sentence that says so."""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
    if not isinstance(text, str) or 2 * len(text) <= CELL_UNITS:
        return text
    units = text.encode("utf-16-le")
    if len(units) <= 2 * CELL_UNITS:
        return text
    return units[: 2 * (CELL_UNITS - len(CUT))].decode("utf-16-le", "ignore") + CUT


def unguarded(cell: str) -> str:
    """Without the mark that `cell_text` puts before a formula."""
    return cell[1:] if cell.startswith("'") and cell_text(cell[1:]) == cell else cell
