"""Reading YAML as users mean it, and within limits.

Left alone, PyYAML reads `no` as false and 1e-3 as text, accepts a repeated key, and sets no limit
on aliases.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from hetk_cli.errors import InputError

MOST_BYTES = 1_000_000
MOST_DEPTH = 30
MOST_VALUES = 200_000  # with every alias written out


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars: `1e-3` is a number, and `no`, `007`, `1:30` and dates are text."""

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen and key.value != "<<":
                    problem = f"'{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": r"~|null|",
    "bool": r"[Tt]rue|[Ff]alse",
    "int": r"[-+]?(0|[1-9]\d{0,18})",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_yaml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        text = file.read(MOST_BYTES + 1)
    if len(text) > MOST_BYTES:
        raise InputError(
            f"{path} is over {MOST_BYTES:,} bytes, the limit for a config. Shorten it."
        )
    document = parse_yaml(text, str(path))
    if not isinstance(document, dict | None):
        raise InputError(f"{path} must hold keys and values, such as 'datasets: [demo]'.")
    return document or {}


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        _check_size(text, source)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}. Correct the YAML there.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not YAML text. Save it as UTF-8.") from error


def _check_size(text: str | bytes, source: str) -> None:
    """Measure the document from its events, before anything is built or any alias is followed."""
    anchors: dict[str | None, tuple[float, int]] = {}  # values and depth under each
    open_: list[tuple[str | None, float, int]] = []
    values, deepest = 0.0, 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_.append((event.anchor, values, deepest))
            anchors[event.anchor] = float("inf"), 0  # an alias to itself never ends
            values, deepest = values + 1, len(open_)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, deepest_before = open_.pop()
            anchors[anchor] = values - values_before, deepest - len(open_)
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchors.get(event.anchor, (1, 0))
            values, deepest = values + size, max(deepest, len(open_) + depth)
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if deepest > MOST_DEPTH:
            raise InputError(f"{source} is nested over {MOST_DEPTH} levels deep. Flatten it.")
        if values > MOST_VALUES:
            raise InputError(
                f"{source} holds over {MOST_VALUES:,} values once its aliases are written out. "
                "Use fewer aliases, or split it."
            )
