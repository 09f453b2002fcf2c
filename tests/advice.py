"""The flags that a message names, and the command that each is meant for."""

import re

import click

from hetk_cli.cli.main import COMMANDS, hetk

FLAG = r"(?<![\w'\"-])--[a-z][a-z-]*[a-z]"
_OTHER_COMMAND = re.compile(rf"\bhetk ({'|'.join(COMMANDS)})\b|\b([Ff]it) (?:it|a|with)\b")


def flags_of(name):
    def own(command):
        for option in command.params:
            yield from (*option.opts, *option.secondary_opts)
        for inner in getattr(command, "commands", {}).values():
            yield from own(inner)

    return {"--help", *own(hetk.get_command(click.Context(hetk), name))}


def lacked_flags(command, messages):
    """Those that neither `command` has, nor one that the message names before them."""
    for line in messages.splitlines():
        if "No such option" in line:
            continue
        for flag in re.finditer(FLAG, line):
            named = [a or b.lower() for a, b in _OTHER_COMMAND.findall(line[: flag.start()])]
            if not any(flag[0] in flags_of(each) for each in (command, *named)):
                yield f"{flag[0]} in: {line}"
