"""An experiment's folder: its manifest, the trials finished so far, and the results."""

import contextlib
import fcntl
import hashlib
import json
import os
import platform
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from launch.engine import Parties
from launch.experiments.data import Dataset
from launch.experiments.experiment import DIFFERENCES, RUNS, Row, Rows, Trial
from launch.files import csv_text
from protocol.errors import BadInput

FORMAT = 3
"""Of the manifest. Format 2 lacks `engine` and `comparison`, and format 1 `code` too."""
_CODE = "format", "code", "versions"
"""The keys of a manifest in which `reuse` allows a difference."""
_PACKAGES = (
    *("minimal-disclosure", "crypten", "joblib", "matplotlib", "numpy", "opendp"),
    *("python-flint", "scikit-learn", "scipy", "torch"),
)

MANIFEST, JOURNAL, RESULTS = "manifest.json", "trials.jsonl", "results.csv"
_PARTIAL = ".partial"


def engine_record(on_shares: bool, committee: Parties | None) -> dict[str, object]:
    """A manifest's `engine`. In the clear, the committee is the one whose noise is added."""
    facts = msgspec.json.decode(msgspec.json.encode(committee)) or {}
    given = {key: value for key, value in facts.items() if value is not None}
    return {"name": "mpc" if on_shares else "plaintext", **given}


def manifest(
    name: str,
    settings: dict[str, object],
    engine: dict[str, object],
    data: Sequence[Dataset],
    skipped: list[str],
    trials: Sequence[Trial],
    code: str,
) -> dict[str, Any]:
    """All that a run depends on. It names no path and no machine, so it can be published."""
    # The journal knows trials by number, so an edited grid must not resume it.
    grid = json.dumps([vars(trial) for trial in trials]).encode()
    return {
        "format": FORMAT,
        "experiment": name,
        "settings": settings,
        "engine": engine,
        "data": {dataset.name: dataset.description() for dataset in data},
        "skipped": skipped,
        "trials": {"count": len(trials), "sha256": hashlib.sha256(grid).hexdigest()},
        "code": code,
        "versions": {
            "python": platform.python_version(),
            **{package: metadata.version(package) for package in _PACKAGES},
        },
    }


class _JournalLine(msgspec.Struct, forbid_unknown_fields=True):
    trial: int
    rows: list[Row]


class Folder:
    """The files of one run. Every method raises BadInput if they cannot be used."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def held(self, manifest: dict[str, Any], reuse: bool = False) -> Iterator[None]:
        """Lock the folder, which must be new, empty, or begun with the same manifest.

        With `reuse`, other code may have begun it. The manifest then says so.
        """
        with contextlib.ExitStack() as stack:
            with self._plain_errors():
                self.path.mkdir(parents=True, exist_ok=True)
                stack.callback(os.close, descriptor := os.open(self.path, os.O_RDONLY))
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise BadInput(f"{self.path}: another experiment is running in it") from None
                self._begin(manifest, reuse)
            yield

    def finished(self) -> dict[int, list[Row]]:
        """The rows of each trial that has been saved, by the trial's number."""
        journal = self.path / JOURNAL
        with self._plain_errors():
            journal.touch()
            whole, newline, _ = journal.read_bytes().rpartition(b"\n")
            os.truncate(journal, len(whole + newline))  # a stop may have torn the last line
        try:
            lines = msgspec.json.Decoder(_JournalLine).decode_lines(whole)
        except ValueError as error:
            raise BadInput(f"{journal}: it is damaged ({error}); delete it to start over") from None
        return {line.trial: line.rows for line in lines}

    def save(self, trial: int, rows: list[Row]) -> None:
        """Add a finished trial to the journal, and wait until it is on the disk."""
        with self._plain_errors(), (self.path / JOURNAL).open("ab") as journal:
            journal.write(msgspec.json.encode(_JournalLine(trial, rows)) + b"\n")
            journal.flush()
            os.fsync(journal.fileno())

    def write_results(self, rows: Rows) -> None:
        """Write the rows as CSV, with a blank for each value that a row lacks."""
        columns = rows.columns
        cells = (["" if row.get(key) is None else row[key] for key in columns] for row in rows)
        self.write(RESULTS, csv_text(columns, cells).encode())

    def note_comparison(self, rows: Rows, differing: list[dict[str, object]]) -> None:
        """Add to the manifest how the runs on shares compared with the reference."""
        counts = {RUNS: rows.runs_on_shares, DIFFERENCES: rows.differences}
        self._write_manifest(self._read_manifest() | {"comparison": counts | {"trials": differing}})

    def write(self, name: str, content: bytes) -> None:
        """Write a file, whole or not at all."""
        with self._plain_errors():
            (self.path / _PARTIAL).write_bytes(content)
            (self.path / _PARTIAL).replace(self.path / name)

    def _begin(self, manifest: dict[str, Any], reuse: bool) -> None:
        if not (self.path / MANIFEST).exists():
            if any(file.name != _PARTIAL for file in self.path.iterdir()):
                raise BadInput(f"{self.path}: it holds other files; name a new folder with --out")
            self._write_manifest(manifest)
            return
        earlier = self._read_manifest()
        if earlier.get("format") in (1, 2):  # only one sweep then ran on shares
            was_secure = earlier.get("experiment") == "secure-cost"
            earlier["engine"] = engine_record(was_secure, None if was_secure else Parties())
        for key, value in manifest.items():
            if (before := earlier.get(key)) != value and key not in _CODE:
                raise BadInput(
                    f"{self.path}: it holds a run that differs in its {key}"
                    f"{_differences(before, value)}; repeat that run, or name a new --out"
                )
        if any(earlier.get(key) != manifest.get(key) for key in _CODE):
            if not reuse:
                raise BadInput(
                    f"{self.path}: other code or other versions of libraries began this run, so "
                    "its trials may be stale; name a new --out, or keep them with --reuse"
                )
            begun_by = [*earlier.get("earlier", []), {key: earlier.get(key) for key in _CODE}]
            self._write_manifest(manifest | {"earlier": begun_by})

    def _read_manifest(self) -> dict[str, Any]:
        with self._plain_errors():
            content = (self.path / MANIFEST).read_bytes()
        try:
            return msgspec.json.decode(content, type=dict[str, Any])
        except ValueError:
            raise BadInput(f"{self.path / MANIFEST}: it is not an experiment's manifest") from None

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        self.write(MANIFEST, f"{json.dumps(manifest, indent=2)}\n".encode())

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BadInput(f"{self.path}: cannot be used: {error.strerror or error}") from None


def _differences(before: object, now: object) -> str:
    if not isinstance(before, dict) or not isinstance(now, dict):
        return f" ({before})"
    return f" ({', '.join(key for key in before | now if before.get(key) != now.get(key))})"
