"""From the producer's files and the options that describe them to a matter's inputs."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from launch.cli.options import Source
from launch.cli.terminal import warn, with_flags
from launch.files import csv_bytes, load_table, read_file, require_new, write_new_file
from launch.local.inputs import MatterInputs
from protocol import tables
from protocol.documents.collection import is_collection, load_collection
from protocol.documents.labels import read_labels
from protocol.documents.marks import cover
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED, Corpus, fitting_dimensions, text_corpus
from protocol.features.featuriser import MAX_FILE_BYTES, Featuriser, featuriser_from_bytes
from protocol.features.table import TableFeaturiser
from protocol.features.text import MIN_DOCUMENTS
from protocol.policies.policy import Policy
from protocol.progress import Progress

_NO_TEXT = "no usable text"
_LISTED = 5
_NOTICE_FIELDS = "id", "kind", "detail"


@dataclass(frozen=True)
class Loaded:
    inputs: MatterInputs
    notices: list[tuple[str, str, str]] = field(default_factory=list)
    """The id, kind and detail of each oddity. They are the producer's alone."""
    privileged: list[int] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    """The privileged ones that she marked herself. The others are their copies."""
    featurised: Callable[[int], Corpus] | None = None
    """The same documents, with another default for their number of features."""

    def notices_json(self) -> dict[str, object]:
        listed = [dict(zip(_NOTICE_FIELDS, notice, strict=True)) for notice in self.notices]
        return {"notices": listed} if listed else {}


def holds_documents(data: Path, source: Source) -> bool:
    return bool(source.text) or is_collection(data)


def load_source(
    data: Path,
    source: Source,
    progress: Progress,
    privileged: str | None = None,
    format_1: bool = False,
    policy: Policy | type[Policy] = Policy,
) -> Loaded:
    """`format_1` is for a matter file of that format. A `policy` sets the defaults."""
    if source.notices:
        require_new(source.notices)
    if holds_documents(data, source):
        loaded = _load_documents(data, source, progress, privileged, format_1, policy.dimensions)
    elif privileged:
        raise BadInput("a table's row cannot be privileged: its features are its content")
    else:
        loaded = _load_table(data, source, progress, policy.reviews_blanks)
    for kind, count in Counter(kind for _, kind, _ in loaded.notices).items():
        ids = list(dict.fromkeys(id_ for id_, its, _ in loaded.notices if its == kind))
        more = "; --notices FILE lists them all" if len(ids) > _LISTED else ""
        warn(f"note: {kind} ({count:,}): {', '.join(ids[:_LISTED])}{more}")
    if source.notices:
        write_new_file(source.notices, csv_bytes(_NOTICE_FIELDS, loaded.notices))
    return loaded


def load_sources(
    paths: list[Path],
    source: Source,
    progress: Progress,
    privileged: str | None = None,
    policy: Policy | type[Policy] = Policy,
) -> Loaded:
    """One path for each producer."""
    if len(paths) == 1:
        return load_source(paths[0], source, progress, privileged, policy=policy)
    if source.kernel != "linear" or source.notices:
        raise BadInput("several producers take no --notices, and a kernel only in a --featuriser")
    each = [load_source(path, source, progress, privileged).inputs for path in paths]
    names = [path.stem for path in paths]
    if len(set(names)) < len(paths):
        names = [str(path) for path in paths]
    return Loaded(MatterInputs.of_producers(each, names))


def load_featuriser(path: Path) -> Featuriser:
    return featuriser_from_bytes(read_file(path, MAX_FILE_BYTES), str(path))


def _load_table(data: Path, source: Source, progress: Progress, blanks: bool) -> Loaded:
    if source.labels or source.model or source.dimensions is not None:
        raise BadInput("--labels, --model and --dimensions are for documents; is --text missing?")
    progress("Reading the table", 0, 1)
    named = source.label, source.id_column, source.truth
    table = load_table(
        data, not source.no_header, source.decimal, expect=named, encoding=source.encoding
    )
    options = {"positive": source.positive, "id": source.id_column, "truth": source.truth}
    rows = tables.labelled_rows(
        table, label=source.label, categories=True, blanks=blanks, **options
    )
    progress("Reading the table", 1, 1)
    for note in rows.notes:
        warn("note:", note)
    given = load_featuriser(source.featuriser) if source.featuriser else None
    if not isinstance(given, TableFeaturiser | None) or (given and source.kernel != "linear"):
        raise BadInput(f"{source.featuriser}: it must be a table's featuriser, with no --kernel")
    parts = rows.features, rows.labels, rows.truth, rows.ids, rows.columns
    inputs = MatterInputs.of_table(*parts, source.kernel, given, blanks)
    if source.label is None:
        blank = np.full(len(rows.ids), UNLABELLED, np.int8)
        inputs = MatterInputs(replace(inputs.producer, labels=blank), blank)
    return Loaded(inputs)


def _load_documents(
    data: Path,
    source: Source,
    progress: Progress,
    privileged: str | None,
    format_1: bool,
    usual: int,
) -> Loaded:
    given = load_featuriser(source.featuriser) if source.featuriser else None
    if source.kernel != "linear" or isinstance(given, TableFeaturiser):
        raise BadInput("a kernel, or a table's featuriser, is for a table of numbers")
    if given and (source.model or source.dimensions):
        raise BadInput("a saved featuriser fixes the model and the dimensions")
    if source.labels and not (source.label or privileged):
        raise BadInput(f"name the column of {source.labels} with the labels: --label COL")
    if source.encoding and not (source.text or source.labels):
        raise BadInput("--encoding is for tables; mail and files are delivered byte for byte")
    extractor = given.extractor if given else 1 if format_1 else None
    collection = load_collection(
        data,
        text=source.text or (),
        id=source.id_column,
        header=not source.no_header,
        skip=[path for path in (source.labels, source.featuriser) if path],
        progress=progress,
        encoding=source.encoding,
        extractor=extractor,
    )
    read = partial(
        read_labels, collection, file=source.labels, id=source.id_column, encoding=source.encoding
    )
    labels, truth = (
        read(column, source.positive)
        if column
        else np.full(len(collection.documents), UNLABELLED, np.int8)
        for column in (source.label, source.truth or source.label)
    )
    unread = {one.id: one for one in collection.notices if one.kind in ("no text", "no body")}
    ids = [document.id for document in collection.documents]
    order = {name: at for at, name in enumerate(ids)}
    kinds = [(order[one.id], one.kind) for one in collection.notices if one.id in order]

    def featurised(usual: int) -> Corpus:
        progress("Featurising", 0, 1)
        width = (
            fitting_dimensions(usual, len(ids)) if source.dimensions is None else source.dimensions
        )
        how = source.model, given, kinds, format_1, extractor
        corpus = text_corpus(collection.documents, collection.texts, width, *how)
        progress("Featurising", 1, 1)
        return corpus

    corpus = featurised(usual)
    notices = [
        (n.id, n.kind, with_flags(n.detail)) for n in collection.notices if n != unread.get(n.id)
    ]
    rare = f"none of its words is in {MIN_DOCUMENTS} documents"
    for name in (ids[at] for at in corpus.textless):
        notices.append((name, _NO_TEXT, unread[name].detail if name in unread else rare))
    marked = np.flatnonzero(read(privileged) == 1).tolist() if privileged else []
    covered = cover(collection.documents, marked)
    inputs = MatterInputs.of_corpus(
        dataclasses.replace(corpus, privileged=covered.marked), labels, truth
    )
    return Loaded(inputs, notices + covered.notices, covered.marked, marked, featurised)
