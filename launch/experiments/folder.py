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

from launch.experiments.dataset import Dataset
from launch.experiments.experiment import Row
from launch.experiments.trials import Trial
from protocol.errors import BadInput

FORMAT = 2
"""It adds `code` to format 1."""
_CODE = "format", "code", "versions"
_PACKAGES = (
    *("minimal-disclosure", "crypten", "joblib", "matplotlib", "numpy", "opendp"),
    *("python-flint", "scikit-learn", "scipy", "torch"),
)

MANIFEST, JOURNAL, RESULTS, PLOT = "manifest.json", "trials.jsonl", "results.csv", "plot.png"
_PARTIAL = ".partial"


def manifest(
    name: str,
    settings: dict[str, object],
    data: Sequence[Dataset],
    skipped: list[str],
    trials: Sequence[Trial],
    code: str = "",
) -> dict[str, Any]:
    """All that a run depends on. It names no path and no machine, so it can be published."""
    # The journal knows trials by number, so an edited grid must not resume it.
    grid = json.dumps([vars(trial) for trial in trials]).encode()
    return {
        "format": FORMAT,
        "experiment": name,
        "settings": settings,
        "data": {one.name: one.description() for one in data},
        "skipped": skipped,
        "trials": {"count": len(trials), "sha256": hashlib.sha256(grid).hexdigest()},
        "code": code,
        "versions": {"python": platform.python_version(), **{p: _version(p) for p in _PACKAGES}},
    }


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


class _Finished(msgspec.Struct, forbid_unknown_fields=True):
    trial: int
    rows: list[Row]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def held(self, manifest: dict[str, Any], reuse: bool = False) -> Iterator[None]:
        """For this run alone. It must be new, empty, or begun with the same manifest.

        With `reuse`, other code may have begun it. The manifest then says so.
        """
        with self._plain_errors():
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInput(f"{self.path}: another experiment is running in it") from None
            with self._plain_errors():
                self._begin(manifest, reuse)
            yield
        finally:
            os.close(descriptor)

    def finished(self) -> dict[int, list[Row]]:
        journal = self.path / JOURNAL
        with self._plain_errors():
            journal.touch()
            whole, newline, _ = journal.read_bytes().rpartition(b"\n")
            os.truncate(journal, len(whole + newline))  # a stop may have torn the last line
        try:
            lines = msgspec.json.Decoder(_Finished).decode_lines(whole)
        except ValueError as error:
            raise BadInput(f"{journal}: it is damaged ({error}); delete it to start over") from None
        return {line.trial: line.rows for line in lines}

    def save(self, trial: int, rows: list[Row]) -> None:
        with self._plain_errors(), (self.path / JOURNAL).open("ab") as journal:
            journal.write(msgspec.json.encode(_Finished(trial, rows)) + b"\n")
            journal.flush()
            os.fsync(journal.fileno())

    def write(self, name: str, content: bytes) -> None:
        """All or nothing."""
        with self._plain_errors():
            (self.path / _PARTIAL).write_bytes(content)
            (self.path / _PARTIAL).replace(self.path / name)

    def _begin(self, manifest: dict[str, Any], reuse: bool) -> None:
        if not (self.path / MANIFEST).exists():
            if any(one.name != _PARTIAL for one in self.path.iterdir()):
                raise BadInput(f"{self.path}: it holds other files; name a new folder with --out")
            self.write(MANIFEST, f"{json.dumps(manifest, indent=2)}\n".encode())
            return
        try:
            earlier = msgspec.json.decode((self.path / MANIFEST).read_bytes(), type=dict[str, Any])
        except ValueError:
            raise BadInput(f"{self.path / MANIFEST}: it is not an experiment's manifest") from None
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
            self.write(
                MANIFEST, f"{json.dumps(manifest | {'earlier': begun_by}, indent=2)}\n".encode()
            )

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
