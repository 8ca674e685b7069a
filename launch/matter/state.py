"""A role's own SQLite file. Every write is durable when it returns."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from protocol.errors import BadInput, DisclosureError

FORMAT = 3
"""Opening a file of format 1 or 2 migrates it: the review desk takes over its own tables."""
FILE = "state.sqlite"


class StorageFailure(DisclosureError):
    """The disk refused a write. What was saved before is intact."""


class State:
    """It is a `Store`. Threads may share one, and other processes may open the same file."""

    def __init__(self, folder: Path, create: bool = True) -> None:
        self.path = folder / FILE
        self._lock = threading.RLock()
        if not create and not self.path.exists():
            raise BadInput(f"{folder}: no role has been started in this folder")
        with self._guarded():
            # SQLite would create it readable by all. Its journal inherits this mode.
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
            self.path.chmod(0o600)
            self._db = sqlite3.connect(
                self.path, timeout=60, isolation_level=None, check_same_thread=False
            )
        # A commit is the unlinking of the journal, which FULL does not sync.
        self.execute("PRAGMA synchronous = EXTRA")
        self.execute("PRAGMA secure_delete = ON")
        if (found := self.execute("PRAGMA user_version")[0][0]) > FORMAT:
            raise BadInput(f"{self.path}: format {found} needs a newer release")
        if found < FORMAT:
            with self.transaction():
                self.execute("CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB)")
                self.execute(f"PRAGMA user_version = {FORMAT}")

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._guarded():
            return self._db.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            if self._db.in_transaction:  # it is part of that one
                yield
                return
            self.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.rollback()

    def get(self, name: str) -> bytes | None:
        rows = self.execute("SELECT value FROM facts WHERE name = ?", [name])
        return bytes(rows[0][0]) if rows else None

    def put(self, name: str, value: bytes) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, value])

    def keep(self, name: str, value: bytes) -> bytes:
        with self._lock:
            if (kept := self.get(name)) is not None:
                return kept
            self.execute("INSERT INTO facts VALUES (?, ?)", [name, value])
            return value

    def names(self, prefix: str) -> list[str]:
        sql = "SELECT name FROM facts WHERE name >= ? AND name < ? ORDER BY name"
        return [name[len(prefix) :] for (name,) in self.execute(sql, [prefix, f"{prefix}\uffff"])]

    def forget(self, *names: str) -> None:
        for name in names:
            self.execute("DELETE FROM facts WHERE name = ?", [name])

    @contextmanager
    def occupied(self) -> Iterator[bool]:
        """Hold the folder for one process. Gives False if another has it."""
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                ours = True
            except BlockingIOError:
                ours = False
            yield ours
        finally:
            os.close(folder)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.OperationalError, OSError) as error:
            raise StorageFailure(
                f"{self.path} cannot be written ({error}). If the disk is full, free some space "
                "and run this again: nothing that was saved is lost"
            ) from None
        except sqlite3.IntegrityError:
            raise
        except sqlite3.DatabaseError as error:
            raise StorageFailure(
                f"{self.path} is damaged ({error}); restore it from a backup"
            ) from None
