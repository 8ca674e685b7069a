"""From the sources that a command names to the documents of a matter, with their labels."""

import dataclasses
import os
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from launch.cli.options import Source
from launch.cli.terminal import with_flags
from launch.cluster import cluster
from launch.reporting.inventory import NO_TEXT
from protocol.documents.collection import Collection, load_collection
from protocol.documents.gathering import Notice
from protocol.documents.intake import Intake, joined, take_in
from protocol.documents.labels import read_cells, read_labels
from protocol.documents.redaction import PrivilegeClaim
from protocol.documents.scope import Scope
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED, Corpus, fitting_dimensions, text_corpus
from protocol.features.featuriser import TextFeaturiser
from protocol.features.text import MIN_DOCUMENTS
from protocol.progress import Progress
from protocol.shelf import entries_of


def custodian_and_path(given: Path) -> tuple[str, Path]:
    """From NAME=PATH. A file that is really so named is taken as it is."""
    name, equals, path = str(given).partition("=")
    if not (equals and name and path) or os.path.lexists(given):
        return "", given
    return name, Path(os.path.expanduser(path))


@dataclass(frozen=True)
class Documents:
    intake: Intake
    source: Source
    featuriser: TextFeaturiser | None
    format_1: bool
    progress: Progress

    @classmethod
    def read(
        cls,
        paths: Sequence[Path],
        source: Source,
        featuriser: TextFeaturiser | None,
        format_1: bool,
        scope: Scope | None,
        progress: Progress,
        done: Set[bytes] = frozenset(),
    ) -> "Documents":
        extractor = featuriser.extractor if featuriser else 1 if format_1 else None
        named = list(map(custodian_and_path, paths))
        if extractor == 1 and (named[1:] or named[0][0]):
            raise BadInput("the featuriser is of a release that takes one source, and no custodian")

        def collection(path: Path) -> Collection:
            return load_collection(
                path,
                text=source.text or (),
                id=source.id_column,
                header=not source.no_header,
                skip=[one for one in (source.labels, source.featuriser) if one],
                progress=progress,
                encoding=source.encoding,
                extractor=extractor,
                cache=None if source.no_cache else source.cache or _usual_cache(),
            )

        with cluster(source.dask):
            sources = [
                (
                    name or (path.resolve().name.partition(".")[0] if named[1:] else ""),
                    collection(path),
                )
                for name, path in named
            ]
        intake = take_in(joined(sources), scope, extractor != 1, done)
        return cls(intake, source, featuriser, format_1, progress)

    def column(
        self, name: str | None, positive: str | None = None
    ) -> tuple[np.ndarray, list[Notice]]:
        """A label for each document, and where its duplicates disagree."""
        if not name:
            return np.full(len(self.intake.groups), UNLABELLED, np.int8), []
        given = self._as_collected(name, positive)
        return self.intake.labels(given), self.intake.conflicts(given)

    def marked_and_left_out(self, name: str | None) -> set[bytes]:
        """Their fingerprints. A document that is deposited may still attach one."""
        if not name:
            return set()
        marked = set(np.flatnonzero(self._as_collected(name) == 1).tolist())
        readings = self.intake.collected.readings
        return {readings[at].fingerprints[0] for at in marked.difference(*self.intake.groups)}

    def _as_collected(self, name: str, positive: str | None = None) -> np.ndarray:
        how = self.source.labels, self.source.id_column
        return read_labels(
            self.intake.collected, name, positive, *how, encoding=self.source.encoding
        )

    def claims(self, marked: Sequence[int]) -> dict[int, PrivilegeClaim]:
        """What the columns of --basis and --description say of these documents."""
        source = self.source

        def said(column: str | None) -> list[str]:
            if not column:
                return [""] * len(marked)
            how = column, source.labels, source.id_column
            cells = read_cells(self.intake.collected, *how, encoding=source.encoding)
            if any(len(cell) > 10_000 for cell in cells):
                raise BadInput(f"a cell of {column!r} has more than 10,000 characters")
            groups = (self.intake.groups[at] for at in marked)
            return [next(filter(None, map(cells.__getitem__, group)), "") for group in groups]

        pairs = zip(marked, said(source.basis), said(source.description), strict=True)
        return {at: PrivilegeClaim(basis, what) for at, basis, what in pairs if basis or what}

    def featurised(self, usual: int) -> Corpus:
        """`usual` is how many features a document gets, unless an option says."""
        collection, source = self.intake.collection, self.source
        order = {one.id: at for at, one in enumerate(entries_of(collection.documents))}
        kinds = [(order[one.id], one.kind) for one in collection.notices if one.id in order]
        width = (
            fitting_dimensions(usual, len(order))
            if source.dimensions is None
            else source.dimensions
        )
        how = source.model, self.featuriser, kinds, self.format_1, 1 if self.format_1 else None
        self.progress("Featurising", 0, 1)
        with cluster(source.dask):
            corpus = text_corpus(collection.documents, collection.texts, width, *how, self.progress)
        self.progress("Featurising", 1, 1)
        return dataclasses.replace(
            corpus, left_out=self.intake.left_out, readings=collection.readings
        )

    def notices(self, corpus: Corpus) -> list[tuple[str, str, str]]:
        """The oddities met in reading, and why each document that has no usable text has none."""
        met, entries = self.intake.collection.notices, entries_of(corpus.documents)
        unread = {one.id: one for one in met if one.kind in ("no text", "no body")}
        notices = [(n.id, n.kind, with_flags(n.detail)) for n in met if n != unread.get(n.id)]
        rare = f"none of its words is in {MIN_DOCUMENTS} documents"
        for name in (entries[at].id for at in corpus.textless):
            notices.append((name, NO_TEXT, unread[name].detail if name in unread else rare))
        return notices


def _usual_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "minimal-disclosure")
