"""Writing the requester's folder. Whenever the process dies, a manifest means that it is whole."""

import errno
import hashlib
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from launch.production import seals
from launch.production.bates import (
    NUMBERED,
    ORIGINALS,
    TEXT,
    bates_numbers,
    checked_prefix,
    native_path,
)
from launch.production.manifest import MANIFEST, MATTER, RECORD, manifest_of
from launch.result import Result
from protocol.errors import BadInput
from protocol.features.table import TableFeaturiser


class Writer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._hashes: dict[str, str] = {}
        self._subfolders: list[str] = []
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / MANIFEST).unlink(missing_ok=True)
        _flush(folder)

    def subfolder(self, name: str) -> None:
        path = self._folder / name
        if path.is_symlink():
            path.unlink()
        path.mkdir(exist_ok=True)
        # An earlier attempt may have had another prefix.
        for file in list(path.iterdir()):
            if NUMBERED.fullmatch(file.name):
                file.unlink()
        self._subfolders.append(name)

    def write(self, name: str, data: bytes) -> None:
        _create(self._folder / name, data)
        self._hashes[name] = hashlib.sha256(data).hexdigest()

    def finish(self, key: Ed25519PrivateKey | None) -> None:
        # Flushing only now lets the file system write many small files together.
        for name in [*self._hashes, *self._subfolders, "."]:
            _flush(self._folder / name)
        draft = self._folder / f"{MANIFEST}.part"
        _create(draft, json_bytes(manifest_of(self._hashes, key)))
        _flush(draft)
        draft.replace(self._folder / MANIFEST)
        _flush(self._folder)
        if os.access(parent := self._folder.resolve().parent, os.R_OK):
            _flush(parent)


def json_bytes(value: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def _create(path: Path, data: bytes) -> None:
    path.unlink(missing_ok=True)  # never write through a link
    with path.open("xb") as file:
        file.write(data)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def prepare_folder(folder: Path) -> None:
    """Refuse now, not after the matter. An earlier production is never mixed in or replaced."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise BadInput(f"{folder}: the folder is not empty; name a new one")
    except OSError as error:
        raise BadInput(f"{folder}: cannot be used as a folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise BadInput(f"{folder}: the folder is not writable")


def write_production(
    result: Result, folder: Path, *, bates: str = "DOC", key: Ed25519PrivateKey | None = None
) -> None:
    """`key` is the requester's. Called again, it completes a folder that was left half written."""
    from launch.production.files import document_files, report_files  # slow to load

    numbers = bates_numbers(checked_prefix(bates), len(result.deliveries))
    try:
        writer = Writer(folder)
        files: Sequence[str | None] = [None] * len(numbers)
        if not isinstance(result.featuriser, TableFeaturiser):
            writer.subfolder(ORIGINALS)
            writer.subfolder(TEXT)
            kinds = [one.document.kind for one in result.deliveries]
            files = list(map(native_path, numbers, kinds))
        for name, data in chain(document_files(result, numbers), report_files(result)):
            writer.write(name, data)
        _write_evidence(writer, result, files)
        writer.finish(key)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk is full" if full else error.strerror
        raise BadInput(f"{folder}: the production is incomplete: {cause}") from None


def _write_evidence(writer: Writer, result: Result, files: Sequence[str | None]) -> None:
    if result.record is None or result.matter is None:
        return
    sealed = [
        seals.seal_of(one.row, one.document, one.key, file)
        for one, file in zip(result.deliveries, files, strict=True)
    ]
    writer.write(MATTER, result.matter.to_toml())
    writer.write(RECORD, json_bytes(result.record))
    writer.write(seals.SEALS, json_bytes(seals.Seals(seals.FORMAT, sealed)))
