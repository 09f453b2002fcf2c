"""The `hetk` command: its subcommands, its messages and its exit status."""

import logging
import sys
from importlib import import_module
from typing import Any

import click

from hetk_cli import __version__
from hetk_cli.errors import InputError, WorkError

COMMANDS = [
    *("fetch", "datasets", "inspect", "gridsearch", "fit", "predict", "report", "plot"),
    *("compare", "bench", "study", "completion"),
]


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


class _BadInput(click.ClickException):
    exit_code = 2


class _Hetk(click.Group):
    """Finds each command in the module of its name, and turns known failures into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"hetk_cli.cli.{name}"), name) if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _BadInput(str(error)) from error
        except WorkError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(
                f"{cause}. Check the path, its permissions and free space."
            ) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Lower --memory or --jobs.") from error
        except KeyboardInterrupt as interrupt:
            click.echo(f"\nInterrupted. {interrupt}".rstrip(), err=True)
            ctx.exit(130)


@click.group(cls=_Hetk, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def hetk() -> None:
    """Exact, fast kernel methods for tables of numbers, categories and missing values.

    To try it with no data: hetk gridsearch --dataset demo
    """
    from hetk_cli.machine import collect_garbage_seldom

    collect_garbage_seldom()
    logger = logging.getLogger("hetk_cli")
    logger.handlers = [_StandardError()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
