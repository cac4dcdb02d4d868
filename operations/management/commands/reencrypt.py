from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.wording import counted
from operations.secret_key.agreement import secret_key_fault
from operations.secret_key.rotation import in_words, reencrypt


class Command(BaseCommand):
    help = "Encrypt stored credentials with TRACEJURY_SECRET_KEY, in place of the old key."

    def handle(self, *args: Any, **options: Any) -> None:
        if fault := secret_key_fault():
            raise CommandError(fault)
        done, unreadable = reencrypt()
        self.stdout.write(f"Encrypted {counted(done, 'credential')} with the present key.")
        if unreadable:
            which = in_words(unreadable)
            raise CommandError(
                f"Neither TRACEJURY_SECRET_KEY nor TRACEJURY_OLD_SECRET_KEY opens {which}. "
                "They are unchanged."
            )
