"""The tables that `hetk` knows by name, as `datasets.yaml` describes them."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict

from hetk_cli.data.columns.names import Names
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError
from hetk_cli.files import bundled

DEMO = "demo"


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Roles(_Record):
    """What the catalog or a publisher says of a table's columns, until the user says otherwise."""

    target: str | None = None
    rival_targets: tuple[str, ...] = ()  # predicting one of these drops the others
    task: Literal["classification", "regression"] | None = None
    binarize: bool | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    @classmethod
    def of_publisher(cls, targets: tuple[str, ...], unused: tuple[str, ...]) -> Self:
        """Among several targets, the choice is left to the user."""
        target = targets[0] if len(targets) == 1 else None
        return cls(target=target, rival_targets=targets, drop=unused)

    def under(self, spec: TableSpec, columns: Iterable[str]) -> TableSpec:
        """`spec`, with these roles for whatever it leaves open."""
        names = Names(columns)  # the user may spell a column differently from the table
        targets = tuple(names.find(name, "--target") for name in spec.targets)
        target = targets if len(targets) > 1 else next(iter(targets), self.target)
        if target is None and self.rival_targets:
            raise InputError(
                f"{spec.path} has several targets: {', '.join(self.rival_targets)}. "
                "Choose one or more with --target."
            )
        rivals = self.rival_targets if {target, *targets} & {*self.rival_targets} else ()
        chosen = {
            "--categorical": spec.categorical,
            "--numeric": spec.numeric,
            "--text": spec.text,
            "--date": spec.date,
            "--drop": spec.drop,
            "--group": (spec.group,) if spec.group else (),
            "--event": (spec.event,) if spec.event else (),
        }
        settled = {target, *targets} | {
            names.find(name, flag) for flag in chosen for name in chosen[flag]
        }

        def unsettled(listed: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(column for column in listed if column not in settled)

        merged: dict[str, object] = {
            "target": target,
            "categorical": spec.categorical + unsettled(self.categorical),
            "numeric": spec.numeric + unsettled(self.numeric),
            "drop": spec.drop + unsettled(self.drop + rivals),
        }
        if (
            target == self.target and not spec.event
        ):  # task and binarize describe that column and no other
            merged["task"] = spec.task or self.task
            if spec.binarize is None and spec.task not in ("multiclass", "regression"):
                merged["binarize"] = self.binarize
        return spec.model_copy(update=merged)


class FileLayout(_Record):
    """How to read a file that has no header. With no separator, any run of spaces is one."""

    columns: tuple[str, ...]
    separator: str | None = None
    decimal: Literal[".", ","] = "."
    charset: str = "utf-8"


class Archive(_Record):
    """Where UCI keeps a table's files, on its present site and on its old one."""

    zip: str
    legacy_folder: str


class CatalogEntry(Roles):
    name: str
    source: str
    credit: str
    licence: str
    files: dict[str, str | None]  # name -> `algorithm:digest`, where one is known
    shape: tuple[int, int]
    archive: Archive | None = None
    layout: FileLayout | None = None
    indicators: dict[str, str] = {}  # column -> the level that counts as 1; the others are 0
    by_hand: str | None = None  # how to get a table that cannot be downloaded


@cache
def catalog() -> dict[str, CatalogEntry]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times faster, where it is built
    entries = yaml.load(bundled("datasets.yaml").read_bytes(), loader)
    return {name: CatalogEntry(name=name, **fields) for name, fields in entries.items()}


def is_catalog_name(name: str) -> bool:
    return name == DEMO or name in catalog()


def is_remote_id(name: str) -> bool:
    """Whether `name` is `openml:ID` or `uci:ID`. A malformed ID is an error, not a file name."""
    if not name.startswith(("openml:", "uci:")):
        return False
    if not re.fullmatch(r"\w+:[0-9]{1,12}", name):
        raise InputError(f"'{name}' needs a number after the colon, as in openml:31 or uci:144.")
    return True
