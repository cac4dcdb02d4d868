from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from core.wording import counted
from operations.backup.archive import BackupError
from operations.backup.writing import back_up


class Command(BaseCommand):
    help = "Write the whole installation to one file. The server may go on running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="replaced once the new backup is whole")

    def handle(self, *_: Any, file: Path, **options: Any) -> None:
        if file.exists() and not file.is_file():
            raise CommandError(f"{file} is not a regular file. Name the file to write.")
        try:
            manifest = back_up(file.resolve())
        except BackupError as error:
            raise CommandError(error) from None
        except OSError as error:
            raise CommandError(f"{file} was not written: {error.strerror or error}.") from None
        rows, files = sum(manifest.rows.values()), len(manifest.files)
        self.stdout.write(
            f"Backed up {counted(rows, 'row')} and {counted(files, 'file')} to {file}.\n"
            "The secret key is not in it, and stored credentials open only with that. Keep a copy "
            "of TRACEJURY_SECRET_KEY or, if that is not set, of secret_key in the data folder."
        )
