"""Writing the requester's folder. Whenever the process dies, a manifest means that it is whole."""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from launch.production import files, manifest
from launch.production.files import checked_prefix
from launch.production.manifest import MANIFEST, MATTER, RECORD, SEALS, SEALS_FORMAT, Seals
from launch.result import Result
from protocol.errors import BadInput
from protocol.features.table import TableFeaturiser
from protocol.shelf import loaded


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
    numbers = files.bates_numbers(checked_prefix(bates), len(result.production))
    is_table = isinstance(result.featuriser, TableFeaturiser)
    subfolders = [] if is_table else [files.ORIGINALS, files.TEXT]
    contents = chain(
        files.document_files(result, numbers),
        files.report_files(result),
        _evidence_files(result, numbers, is_table),
    )
    try:
        _write_folder(folder, subfolders, contents, key)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk is full" if full else error.strerror
        raise BadInput(f"{folder}: the production is incomplete: {cause}") from None


def _evidence_files(result: Result, numbers: list[str], is_table: bool) -> Iterator[files.File]:
    if result.record is None or result.matter is None:
        return
    seals = []
    for bates, one in zip(numbers, result.production, strict=True):
        file = None if is_table else files.native_path(bates, one.document.kind)
        seals.append(manifest.seal_of(one.row, loaded(one.document), one.key, file))
    yield MATTER, result.matter.to_toml()
    yield RECORD, json_bytes(result.record)
    aside = [
        manifest.SetAside(one.row, one.document.id, place)
        for place, one in enumerate(result.deliveries)
        if one.set_aside
    ]
    yield (
        SEALS,
        json_bytes(
            Seals(SEALS_FORMAT if aside or any(one.about for one in seals) else 1, seals, aside)
        ),
    )


def _write_folder(
    folder: Path, subfolders: list[str], named: Iterable[files.File], key: Ed25519PrivateKey | None
) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / MANIFEST).unlink(missing_ok=True)
    _flush(folder)
    for name in subfolders:
        _make_subfolder(folder / name)
    hashes = {}
    for name, data in named:
        _create(folder / name, data)
        hashes[name] = hashlib.sha256(data).hexdigest()
    # Flushing only now lets the file system write many small files together.
    for name in [*hashes, *subfolders, "."]:
        _flush(folder / name)
    draft = folder / f"{MANIFEST}.part"
    _create(draft, json_bytes(manifest.manifest_of(hashes, key)))
    _flush(draft)
    draft.replace(folder / MANIFEST)
    _flush(folder)
    if os.access(parent := folder.resolve().parent, os.R_OK):
        _flush(parent)


def _make_subfolder(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    path.mkdir(exist_ok=True)
    # An earlier attempt may have had another prefix.
    for file in list(path.iterdir()):
        if files.NUMBERED.fullmatch(file.name):
            file.unlink()
