"""The run store: every fit that ended well, committed as soon as it is known."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from hetk_cli.errors import InputError, WorkError

FORMAT_VERSION = 1
_CREATE = f"""
    BEGIN;
    CREATE TABLE outcomes (task TEXT NOT NULL, points TEXT NOT NULL);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""

Outcome = dict[str, Any]  # one fit's status, times and scores, named as in the result tables
Outcomes = dict[float, Outcome]  # by point of the path


class Store:
    """A log of finished tasks. A task has several lines if its path was computed in parts."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def read(self, keys: Iterable[str]) -> dict[str, Outcomes]:
        found: dict[str, Outcomes] = {key: {} for key in keys}
        for key, points in self._connection.execute("SELECT * FROM outcomes ORDER BY rowid"):
            if key in found:
                try:
                    found[key].update(from_json(points))
                except (ValueError, TypeError) as error:
                    raise sqlite3.DatabaseError(str(error)) from error
        return found

    def add(self, finished: dict[str, Outcomes]) -> None:
        """All or nothing. Fits that failed or ran out of time are left out, to be tried again."""
        lines = (
            (key, to_json(good).decode())
            for key, outcomes in finished.items()
            if (good := [pair for pair in outcomes.items() if pair[1]["status"] == "ok"])
        )
        with self._connection:
            self._connection.executemany("INSERT INTO outcomes VALUES (?, ?)", lines)


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    try:
        with closing(sqlite3.connect(path)) as connection:
            # The folder is ours alone, and exclusive locking lets the log work on network disks.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer hetk. Upgrade hetk.")
            if {*connection.execute("SELECT name FROM sqlite_master")} - {("outcomes",)}:
                raise InputError(f"{path} is another program's. Move it, or choose another --out.")
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            if not version:
                connection.executescript(_CREATE)
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise WorkError(
            f"Cannot write {path}: {error}. Finished fits are kept: free some space or make the "
            "folder writable, then repeat the command."
        ) from error
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} is damaged ({error}). Remove it to start again, or choose another --out."
        ) from error
