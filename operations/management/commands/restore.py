from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from core.encryption import key_fingerprint
from core.wording import counted
from operations.backup.archive import BackupError
from operations.backup.restoring import restore

SAME_KEY = "The secret key is the one that the backup was made with, so stored credentials open."
OTHER_KEY = """\
The secret key is NOT the one that the backup was made with. Without that one, the keys of
connections, the secrets of webhooks and two-factor sign-in cannot be read.
Before you start the server, set TRACEJURY_SECRET_KEY to the original installation's key: its
TRACEJURY_SECRET_KEY, or else the content of secret_key in its data folder. To keep the new key,
give the original as TRACEJURY_OLD_SECRET_KEY and run `tracejury reencrypt`."""


class Command(BaseCommand):
    help = "Load a backup into an empty database, SQLite or PostgreSQL. Stop the server first."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="as `tracejury backup` wrote it")

    def handle(self, *_: Any, file: Path, **options: Any) -> None:
        try:
            manifest = restore(file)
        except (BackupError, OSError) as error:
            raise CommandError(f"Nothing was restored. {error}") from None
        rows, files = sum(manifest.rows.values()), len(manifest.files)
        self.stdout.write(
            f"Restored {counted(rows, 'row')} and {counted(files, 'file')}, "
            f"as they were at {manifest.created_at}."
        )
        if manifest.key_fingerprint == key_fingerprint():
            self.stdout.write(SAME_KEY)
        else:
            self.stderr.write(OTHER_KEY)
