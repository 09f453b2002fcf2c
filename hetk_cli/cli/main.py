"""The `hetk` command: its subcommands, its messages and its exit status."""

import atexit
import gc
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


def _failure(message: str, status: int) -> click.ClickException:
    failure = click.ClickException(message)
    failure.exit_code = status
    return failure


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
            raise _failure(str(error), 2) from error
        except WorkError as error:
            raise _failure(str(error), 1) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise _failure(
                f"{cause}. Check the path, its permissions and free space.", 1
            ) from error
        except MemoryError as error:
            raise _failure("Out of memory. Lower --memory or --jobs.", 1) from error
        except KeyboardInterrupt as interrupt:
            click.echo(f"\nInterrupted. {interrupt}".rstrip(), err=True)
            ctx.exit(130)


@click.group(cls=_Hetk, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def hetk() -> None:
    """Exact, fast kernel methods for tables of numbers, categories and missing values.

    To try it with no data: hetk gridsearch --dataset demo
    """
    # Importing the numerical libraries makes millions of objects and no garbage; sweeping them
    # again and again, and once more at exit, costs about a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    logger = logging.getLogger("hetk_cli")
    logger.handlers = [_StandardError()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
