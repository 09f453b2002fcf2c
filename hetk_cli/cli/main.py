"""The `hetk` command: its subcommands, its messages and its exit status."""

import logging
import sys
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

import click

from hetk_cli import __version__
from hetk_cli.cli.repeats import refuse_repeats
from hetk_cli.cli.screen import Messages, PrintableOutput, printable
from hetk_cli.errors import InputError, WorkError

_PURPOSES = {
    "Model a table": ("inspect", "gridsearch", "report", "fit", "evaluate", "explain", "suggest"),
    "Ship a model": ("predict", "forecast", "drift", "export"),
    "Rerun the study": ("fetch", "datasets", "study", "compare", "bench", "plot"),
    "Set up your shell": ("completion",),
}
COMMANDS = [name for names in _PURPOSES.values() for name in names]


class _Failure(click.ClickException):
    def format_message(self) -> str:
        return printable(self.message, sys.stderr)


class _BadInput(_Failure):
    exit_code = 2


class _Hetk(click.Group):
    """Finds each command in the module of its name, and turns known failures into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"hetk_cli.cli.{name}"), name) if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for purpose, names in _PURPOSES.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(purpose):
                formatter.write_dl(
                    [(n.ljust(width), c.get_short_help_str(200)) for n, c in commands if c]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, words, ctx)
        return name, command, words

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with redirect_stdout(PrintableOutput(sys.stdout)):
                return super().invoke(ctx)
        except InputError as error:
            raise _BadInput(str(error)) from error
        except WorkError as error:
            raise _Failure(str(error)) from error
        except click.UsageError as error:
            if (shown := printable(error.format_message(), sys.stderr)) == error.format_message():
                raise
            raise click.UsageError(shown, error.ctx) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise _Failure(f"{cause}. Check the path, its permissions and free space.") from error
        except MemoryError as error:
            raise _Failure(f"Out of memory. {self._to_save_memory(ctx)}") from error
        except KeyboardInterrupt as interrupt:
            click.echo(printable(f"\nInterrupted. {interrupt}".rstrip(), sys.stderr), err=True)
            ctx.exit(130)

    def _to_save_memory(self, ctx: click.Context) -> str:
        command = self.get_command(ctx, ctx.invoked_subcommand or "")
        own = {flag for option in (command.params if command else ()) for flag in option.opts}
        flags = [flag for flag in ("--memory", "--jobs") if flag in own]
        return f"Lower {' or '.join(flags)}." if flags else "Use fewer rows, or free some."


@click.group(cls=_Hetk, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def hetk() -> None:
    """Exact, fast kernel methods for tables of numbers, categories and missing values.

    To try it with no data: hetk gridsearch --dataset demo
    """
    from hetk_cli.runtime.machine import collect_garbage_seldom

    collect_garbage_seldom()
    logger = logging.getLogger("hetk_cli")
    logger.handlers = [Messages()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
