"""click keeps the last value of a flag that is given twice. That hides a mistake, so refuse it."""

from copy import copy

import click

from hetk_cli.errors import InputError


def refuse_repeats(command: click.Command, words: list[str], parent: click.Context) -> None:
    """Parse `words` with a copy of `command` that keeps every value. Other faults are click's."""
    keeper = copy(command)
    keeper.params = [copy(each) for each in command.params]
    options = (each for each in keeper.params if isinstance(each, click.Option))
    single = [each for each in options if not (each.multiple or each.is_flag or each.count)]
    for option in single:
        option.multiple = True
    context = click.Context(keeper, parent, resilient_parsing=True)
    given, rest, _ = keeper.make_parser(context).parse_args(list(words))
    for option in single:
        if len(values := given.get(str(option.name), ())) > 1:
            first, second = (" ".join(each) if option.nargs > 1 else each for each in values[:2])
            raise InputError(
                f"{option.opts[0]} was given twice: '{first}' and '{second}'. Keep one of them."
            )
    if not (isinstance(command, click.Group) and rest):
        return
    if inner := command.get_command(context, rest[0]):
        refuse_repeats(inner, rest[1:], context)
