"""A run's folder: one process at a time, and nothing in it overwritten but its own results."""

import json
import logging
import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
from pydantic import ValidationError

from hetk_cli import __version__
from hetk_cli.config.base import RunConfig
from hetk_cli.data.checks import table_warnings
from hetk_cli.data.output import write_csv
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.files import write_text
from hetk_cli.runs import ownership
from hetk_cli.runs.rewritten_files import RewrittenFiles
from hetk_cli.runtime.machine import processor

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
RUNS = Path("results/runs")
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "scikit-learn-intelex")
_HOW_IT_RAN = {"out", "jobs", "memory", "fit_timeout", "time_limit", "scheduler"}


class RunFolder:
    """`record` is the content of `run.json`; it is saved again with every file."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record
        self.rewritten = RewrittenFiles(path, writer="run")

    def write_table(self, name: str, frame: pd.DataFrame) -> None:
        write_csv(frame, self.claim(name))
        self.rewritten.seal()

    def claim(self, name: str) -> Path:
        """The path for one of the run's files, which is then listed in `run.json`."""
        if name not in self.record["files"]:
            ownership.refuse_foreign([self.path / name], set())
            self.record["files"].append(name)
            self.save()
        self.rewritten.release([self.path / name])
        return self.path / name

    def claim_report(self, exports: Iterable[str]) -> None:
        """Refuse a report that would replace a user's file; else list what goes in `report/`."""
        own, place = ownership.written_by(self.record, self.path), self.path / ownership.EXPORTS
        wanted = {place / name for name in exports}
        if place.is_file():
            wanted.add(place)
        ownership.refuse_foreign([self.path / ownership.PAGE, *wanted], own)
        self.rewritten.release([self.path / ownership.PAGE, *wanted])
        self.record["exports"] = sorted(file.name for file in own | wanted if file.parent == place)
        self.save()

    def save(self) -> None:
        write_text(json.dumps(self.record, indent=1), self.path / "run.json")


@contextmanager
def open_run(
    command: str, config: RunConfig, tables: Sequence[Table] = (), revisions: Mapping[str, int] = {}
) -> Iterator[RunFolder]:
    """Lock `config.out`, or a folder under `results/runs`, and record what is about to run.

    `revisions` has those above 0 of the methods that will run, by encoding and model.
    """
    path = run_path(command, config, [table.name for table in tables])
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / ".lock").acquire(timeout=1)
    except filelock.Timeout:
        raise InputError(
            f"Another hetk is running in {path}. Wait for it, stop it, or choose another --out."
        ) from None
    with lock:
        earlier = read_record(path) if (path / "run.json").exists() else None
        own = ownership.written_by(earlier, path) if earlier else set()
        ownership.refuse_foreign(ownership.in_the_way(path, command), own)
        inputs = [name for spec in config.datasets for name in (spec.path, spec.test) if name]
        ownership.refuse_inputs((Path(name).expanduser() for name in inputs), own)
        folder = RunFolder(path, _record(command, config, tables) | {"revisions": dict(revisions)})
        if earlier and (changed := _changes(earlier, folder.record, config)):
            if own:
                shelf = ownership.shelve(path, [*own, path / "run.json"])
                log.warning(
                    f"{path} held a run with other {', '.join(changed)}. It is now in {shelf}."
                )
        elif earlier:
            folder.rewritten.refuse_edited(path / name for name in earlier["files"])
            folder.record |= {key: earlier[key] for key in ("files", "exports") if key in earlier}
        folder.save()
        try:
            yield folder
        finally:
            folder.rewritten.seal()


def run_path(command: str, config: RunConfig, table_names: Sequence[str]) -> Path:
    """`config.out`, or a folder named after the command and its table, if it has only one."""
    words = [command, *table_names] if len(table_names) == 1 else [command]
    return config.out or RUNS / re.sub(r"[^\w.]+", "-", " ".join(words))


def read_record(path: Path) -> dict[str, Any]:
    file = path / "run.json"
    try:
        record = json.loads(file.read_bytes())
        is_newer = record["format_version"] > FORMAT_VERSION
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} holds no run.json. Give the folder that a run wrote.") from None
    except (ValueError, LookupError, TypeError):
        raise InputError(
            f"{file} is damaged, or is not hetk's. Repeat the run in another folder."
        ) from None
    if is_newer:
        raise InputError(f"The run in {path} was written by a newer hetk. Upgrade hetk.")
    if absent := {"command", "config", "tables", "files"} - record.keys():
        raise InputError(f"{file} lacks '{min(absent)}'. Repeat the run in another folder.")
    return record


def _record(command: str, config: RunConfig, tables: Sequence[Table]) -> dict[str, Any]:
    folds = getattr(config, "folds", 5)
    return {
        "format_version": FORMAT_VERSION,
        "command": command,
        "config": config.model_dump(mode="json", exclude_none=True),
        "tables": {
            table.name: {
                "checksum": table.checksum,
                "rows": len(table.target),
                "test_rows": len(table.test.target) if table.test else 0,
                "is_in_time_order": table.times is not None,
                "target": table.target_name,
                "problem": table.kind.problem,
                "classes": list(table.classes),
                "class_rows": [int((table.target == at).sum()) for at in range(len(table.classes))],
                "columns": {column.name: column.kind for column in table.columns},
                "finds_groups": table.finds_groups,
                "notes": list(table.notes),
                "warnings": table_warnings(table, folds),
            }
            for table in tables
        },
        "versions": _versions(),
        "processor": processor(),
        "threads": config.threads,
        "files": [],
    }


def _versions() -> dict[str, str]:
    versions = {"hetk": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _changes(earlier: dict[str, Any], now: dict[str, Any], config: RunConfig) -> list[str]:
    """What differs between two runs. A config key that is new since counts by its default."""
    with suppress(ValidationError):  # it is another command's config
        filled = type(config).model_validate(earlier["config"])
        earlier = earlier | {"config": filled.model_dump(mode="json", exclude_none=True)}
    old, new = _question(earlier), _question(now)
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))


def _question(record: dict[str, Any]) -> dict[str, Any]:
    settings = {key: value for key, value in record["config"].items() if key not in _HOW_IT_RAN}
    data = {name: table["checksum"] for name, table in record["tables"].items()}
    methods = {f"revision of {name}": each for name, each in record.get("revisions", {}).items()}
    return settings | methods | {"command": record["command"], "data": data}
