"""The `tracejury` command.

The commands that run the product are read here, ahead of Django, because their arguments decide
settings. Every other command is a Django management command.
"""

import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module
from importlib.metadata import version
from multiprocessing import current_process
from typing import Any

import django
from django.apps import apps
from django.core.management import execute_from_command_line
from django.db import OperationalError

from config.data_folder import data_folder
from config.running.claims import claim_address, claim_folder
from config.schema import require_current_schema

RUNNING = {
    "serve": "migrate, then run the web server, the workers and beat",
    "web": "run only the web server",
    "worker": "run only the background workers",
    "beat": "run only the scheduler of background work",
}
MANAGING = {
    "migrate": "create or upgrade the database",
    "bootstrap": "create an organization, project and account, with keys",
    "import": "import trace files",
    "backup": "write the whole installation to one file",
    "restore": "load a backup into an empty database",
}
EPILOG = """\
`tracejury COMMAND --help` explains one command. `tracejury help` lists Django's, which work too.

environment:
  TRACEJURY_DATA_DIR    where data is kept (default: your user's data folder)
  TRACEJURY_BASE_URL    the address that people use (default: from --host and --port)
  TRACEJURY_SECRET_KEY  signs sessions, encrypts credentials (default: made in the data folder)
  DATABASE_URL          PostgreSQL, in place of SQLite
  REDIS_URL             Redis, in place of files for the broker and the cache
  EMAIL_URL             an SMTP server, in place of files for mail
  TRACEJURY_S3_URL      a bucket, in place of the data folder for uploads and exports
"""


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    # Whatever we write may hold traces or secrets.
    os.umask(0o077)
    command = sys.argv[1] if sys.argv[1:] else "--help"
    try:
        if command in RUNNING or command.startswith("-"):
            _run(**vars(_parser().parse_args([command, *sys.argv[2:]])))
        else:
            _manage(command, sys.argv[2:])
    except OperationalError as error:
        sys.exit(f"The database cannot be used: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="tracejury",
        description="Review LLM and agent traces as a team. Start with `tracejury serve`.",
        epilog=EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=version("tracejury"))
    group = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    commands = {
        name: group.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        for name, purpose in (RUNNING | MANAGING).items()
    }
    for name in ("serve", "web"):
        commands[name].add_argument(
            "--host", default="127.0.0.1", help="0.0.0.0 lets other machines in (%(default)s)"
        )
        commands[name].add_argument(
            "--port", type=int, default=8000, help="0 picks a free one (%(default)s)"
        )
    commands["worker"].add_argument(
        "--queue",
        dest="queues",
        action="append",
        choices=["quick", "long", "outbound"],
        help="work on this queue alone (all three)",
    )
    return parser


def _run(command: str, **options: Any) -> None:
    if command == "serve":
        claim_folder(data_folder())
    if command in {"serve", "web"}:
        options = {"listener": claim_address(**options)}
    # For the log.
    current_process().name = command
    if command == "web":
        os.environ.setdefault("TRACEJURY_LOG_REQUESTS", "on")
    django.setup()
    getattr(import_module("config.running.commands"), command)(**options)


def _manage(command: str, arguments: list[str]) -> None:
    if command in {"bootstrap", "import"} and not {"-h", "--help"} & set(arguments):
        django.setup()
        require_current_schema()
    try:
        execute_from_command_line(["tracejury", command, *arguments])
    finally:
        if command == "import" and apps.ready:
            import_module("operations.monitoring.pulse").stop()
