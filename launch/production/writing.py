"""Writing the requester's folder. Whenever the process dies, a manifest means that it is whole."""

import datetime
import errno
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from launch.files import flush
from launch.matter.agreement import MAX_BATES, Earlier
from launch.production import manifest, numbering
from launch.production.assembly import Assembly, File
from launch.production.clawback import Clawback, Clawbacks
from launch.production.manifest import MANIFEST, MATTER, RECORD, SEALS, SEALS_FORMAT, Seals, Stamps
from launch.production.numbering import checked_prefix
from launch.result import Result
from protocol.errors import BadInput
from protocol.features.table import TableFeaturiser
from protocol.sealing import Document
from protocol.shelf import loaded


def json_bytes(value: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def _create(path: Path, data: bytes) -> None:
    path.unlink(missing_ok=True)  # never write through a link
    with path.open("xb") as file:
        file.write(data)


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


def stamps_for(
    earlier: Earlier | None, prefix: str | None = None, start: int | None = None
) -> Stamps:
    """By default, numbers go on from the earlier productions that the matter names."""
    usual = (earlier.prefix, earlier.next_number) if earlier else ("DOC", 1)
    prefix, start = usual[0] if prefix is None else prefix, usual[1] if start is None else start
    if not 1 <= start <= MAX_BATES:
        raise BadInput(f"the first Bates number is 1 to {MAX_BATES:,}, not {start:,}")
    if prefix == usual[0] and start < usual[1]:
        raise BadInput(f"an earlier production has used the Bates numbers below {usual[1]:,}")
    return Stamps(checked_prefix(prefix), start, datetime.date.today().isoformat())


def write_production(
    result: Result,
    folder: Path,
    *,
    bates: str | Stamps | None = None,
    key: Ed25519PrivateKey | None = None,
    clawbacks: Sequence[Clawback] = (),
) -> None:
    """`key` is the requester's. Called again, it completes a folder that was left half written.

    `bates` may be a prefix. `clawbacks` are those that the result already reflects.
    """
    if not isinstance(bates, Stamps):
        bates = stamps_for(result.matter.agreement.earlier if result.matter else None, bates)
    assembly = Assembly(result, bates)
    contents = chain(assembly.files(), _evidence_files(result, bates, assembly.paths, clawbacks))
    subfolders = () if isinstance(result.featuriser, TableFeaturiser) else numbering.FOLDERS
    try:
        _write_folder(folder, subfolders, contents, key)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk is full" if full else error.strerror
        raise BadInput(f"{folder}: the production is incomplete: {cause}") from None


def _evidence_files(
    result: Result, stamps: Stamps, paths: Mapping[int, str], clawbacks: Sequence[Clawback]
) -> Iterator[File]:
    if result.record is None or result.matter is None:
        return
    seals = [
        manifest.seal_of(one.row, loaded(one.document), one.key, paths.get(one.row))
        for one in result.production
    ]
    aside = [
        manifest.SetAside(one.row, one.document.id, place)
        for place, one in enumerate(result.deliveries)
        if one.set_aside
    ]
    entries = [
        manifest.SealedEntry(
            line.key.hex(),
            line.entry,
            _named(line.substitute, paths[line.row]) if line.substitute else None,
        )
        for line in result.privilege_log
        if line.key
    ]
    yield MATTER, result.matter.to_toml()
    yield RECORD, json_bytes(result.record)
    yield SEALS, json_bytes(Seals(SEALS_FORMAT, seals, aside, stamps, entries))
    if clawbacks:
        yield manifest.CLAWBACKS, json_bytes(Clawbacks(1, list(clawbacks)))


def _named(rest: Document, file: str) -> manifest.Substitute:
    text = manifest.sealed_text_path(file, rest)
    return manifest.Substitute(rest.id, rest.kind, rest.about, file, text)


def _write_folder(
    folder: Path, subfolders: Sequence[str], named: Iterable[File], key: Ed25519PrivateKey | None
) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / MANIFEST).unlink(missing_ok=True)
    flush(folder)
    for name in subfolders:
        _make_subfolder(folder / name)
    hashes = {}
    for name, data in named:
        _create(folder / name, data)
        hashes[name] = hashlib.sha256(data).hexdigest()
    # Flushing only now lets the file system write many small files together.
    for name in [*hashes, *subfolders, "."]:
        flush(folder / name)
    draft = folder / f"{MANIFEST}.part"
    _create(draft, json_bytes(manifest.manifest_of(hashes, key)))
    flush(draft)
    draft.replace(folder / MANIFEST)
    flush(folder)
    if os.access(parent := folder.resolve().parent, os.R_OK):
        flush(parent)


def _make_subfolder(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    path.mkdir(exist_ok=True)
    # An earlier attempt may have had another prefix.
    for file in list(path.iterdir()):
        if numbering.NUMBERED.fullmatch(file.name):
            file.unlink()
