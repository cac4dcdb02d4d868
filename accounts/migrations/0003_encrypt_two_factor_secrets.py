from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import migrations

from core.encryption import decrypt, encrypt


def convert(change: Callable[[str], str], apps: Any, schema_editor: Any) -> None:
    for authenticator in apps.get_model("mfa", "Authenticator").objects.all():
        # An authenticator app has a secret, and recovery codes have a seed.
        for name in authenticator.data.keys() & {"secret", "seed"}:
            authenticator.data[name] = change(authenticator.data[name])
        authenticator.save(update_fields=["data"])


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_deletion"), ("mfa", "0003_authenticator_type_uniq")]

    operations = [
        migrations.RunPython(
            partial(convert, lambda plain: encrypt({"secret": plain})),
            partial(convert, lambda encrypted: decrypt(encrypted)["secret"]),
        )
    ]
