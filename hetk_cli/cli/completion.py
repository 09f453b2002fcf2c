"""`hetk completion`: the script that teaches a shell hetk's commands and flags."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for tab completion in SHELL.

    \b
    In ~/.bashrc or ~/.zshrc:  eval "$(hetk completion bash)"
    For fish:                  hetk completion fish | source
    """
    kind = get_completion_class(shell)
    assert kind is not None
    click.echo(kind(context.find_root().command, {}, "hetk", "_HETK_COMPLETE").source())
