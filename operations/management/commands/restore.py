from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from core.wording import counted
from operations.backup.archive import BackupError
from operations.backup.restoring import restore
from operations.secret_key.rotation import count_unreadable, in_words

OTHER_KEY = """\
The present secret key does NOT open the stored credentials of {which}.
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
        # They are tried, since whoever made the backup may not have had the server's key.
        if unreadable := count_unreadable():
            self.stderr.write(OTHER_KEY.format(which=in_words(unreadable)))
        else:
            self.stdout.write("All stored credentials open.")
