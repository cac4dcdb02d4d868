"""A backup is a ZIP file, which shows by itself whether it is whole and undamaged.

It holds `tables/TABLE.jsonl`, `files/NAME` for each stored file, and `manifest.json`. Every later
release has to read what any release has written, so this layout may only be added to.
"""

import json
import re
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from zipfile import ZipFile

MANIFEST = "manifest.json"
PRODUCT = "tracejury"


class BackupError(Exception):
    """Says what is wrong in words for the operator."""


@dataclass(frozen=True)
class Manifest:
    version: str
    created_at: str
    # Each is an app's label and the name of one of its migrations that had been applied.
    migrations: list[list[str]]
    # By table, how many rows it had.
    rows: dict[str, int]
    files: list[str]
    # Of the process that made it. Only earlier versions read it, and they require it.
    key_fingerprint: str

    def write_to(self, archive: ZipFile) -> None:
        archive.writestr(MANIFEST, json.dumps({"product": PRODUCT, **asdict(self)}, indent=1))

    @classmethod
    def read_from(cls, archive: ZipFile) -> "Manifest":
        try:
            written = json.loads(archive.read(MANIFEST))
            if written["product"] == PRODUCT:
                return cls(**{each.name: written[each.name] for each in fields(cls)})
        except (KeyError, TypeError, ValueError):
            pass
        raise BackupError("This is a ZIP file, but not a TraceJury backup.")

    @property
    def is_from_later_release(self) -> bool:
        return _release(self.version) > _release(version(PRODUCT))


def table_entry(table: str) -> str:
    return f"tables/{table}.jsonl"


def file_entry(name: str) -> str:
    return f"files/{name}"


def _release(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name)[:3]]
