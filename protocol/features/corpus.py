"""The producer's documents, ready to deposit."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpc.ring import Ring
from protocol.documents.collection import read_documents
from protocol.documents.copies import fingerprint_of
from protocol.documents.extracted import MAIL, READ_IN_FULL
from protocol.documents.gathering import UNOPENED, true_size
from protocol.documents.marks import Protected
from protocol.documents.readings import Kept
from protocol.documents.redaction import PrivilegeClaim
from protocol.documents.scope import LeftOut
from protocol.errors import BadInput
from protocol.features.embedding import Embedded
from protocol.features.encoding import encode, fit_encoding
from protocol.features.featuriser import Featuriser, FittedFeaturiser, TextFeaturiser, shareable
from protocol.features.fitted import Fitted, fit_terms
from protocol.features.table import FeatureMap, TableFeaturiser, fit_feature_map
from protocol.features.text import NO_BODY, FromText, Words
from protocol.limits import MAX_DOCUMENTS, MAX_ID_CHARACTERS, MAX_MAGNITUDE, size_problem
from protocol.progress import Progress, silent
from protocol.sealing import OVERSIZED, Document
from protocol.shelf import entries_of, has_text

UNLABELLED = -1
"""Beside 1 and 0, the label of a document that has not been reviewed."""

DIMENSIONS = 64
_USUAL_CELLS = 1 << 24


@dataclass(frozen=True)
class Corpus:
    """In the producer's own order."""

    featuriser: Featuriser
    """The one that other roles get."""
    features: Ring
    document: Callable[[int], Document]
    textless: Sequence[int] = ()
    privileged: Sequence[int] = ()
    partly_read: int = 0
    documents: Sequence[Document] = ()
    """Unless they are a table's rows."""
    left_out: LeftOut = LeftOut()  # noqa: RUF009
    readings: Sequence[Kept] = ()
    """If she has them, they save extracting a document again."""
    claims: dict[int, PrivilegeClaim] = field(default_factory=dict)
    """What she says of those that she has marked as privileged."""
    marks: dict[int, PrivilegeClaim] = field(default_factory=dict)
    """The claims that she made herself. The other privileged documents hold what these protect."""
    claimed_elsewhere: Sequence[Protected] = ()
    """Her claims over documents that are not in this deposit."""
    fitted: FittedFeaturiser | None = None
    """If the features only steer a ranking: the rule that gave them, which nobody else gets."""
    oversized: Sequence[int] = ()
    """Notes that stand for documents which are too large to seal."""
    unopened: Sequence[int] = ()
    """Those that are or hold a container that stayed shut, which may hide any number of others."""
    unopened_bytes: int = 0

    def row_of(self, text: str) -> list[int] | None:
        """The features that a document with this text would have, if it would have any."""
        rule = self.fitted or self.featuriser
        return rule.row_of(text) if isinstance(rule, FromText) else None

    def fingerprint(self, position: int) -> bytes:
        """Equal for copies."""
        if self.readings:
            return self.readings[position].fingerprints[0]
        return fingerprint_of(self.document(position))

    @property
    def with_text(self) -> NDArray[np.intp]:
        return np.delete(np.arange(len(self.features)), list(self.textless))


def table_corpus(
    values: NDArray[np.float64],
    ids: Sequence[str],
    columns: Sequence[str],
    feature_map: FeatureMap | None = None,
    agreed: TableFeaturiser | None = None,
) -> Corpus:
    """With the agreed featuriser, or else one that is fitted to these values."""
    if agreed and agreed.columns != tuple(columns):
        raise BadInput(f"the featuriser is for the columns {', '.join(agreed.columns)}, in order")
    feature_map = agreed.feature_map if agreed else feature_map
    mapped = feature_map.apply(values) if feature_map else values
    featuriser = agreed or TableFeaturiser(tuple(columns), fit_encoding(mapped), feature_map)
    try:
        features = encode(mapped, featuriser.encoding)
    except ValueError as error:
        raise BadInput(f"the table does not fit the featuriser: {error}") from None
    return Corpus(
        featuriser,
        features,
        lambda row: Document(ids[row], values[row].astype("<f8", copy=False).tobytes()),
    )


def checked_feature_map(kernel: str, values: NDArray[np.float64]) -> FeatureMap | None:
    feature_map = fit_feature_map(kernel, values)
    if feature_map and (problem := size_problem(len(values), feature_map.shape[1])):
        raise BadInput(f"with the kernel {kernel}, {problem}")
    return feature_map


def checked_values(features: ArrayLike, most_rows: int = MAX_DOCUMENTS) -> NDArray[np.float64]:
    if hasattr(sparse := cast(Any, features), "toarray") and len(sparse.shape) == 2:
        if problem := size_problem(sparse.shape[0], sparse.shape[1], most_rows):
            raise BadInput(f"{problem}. Reduce a sparse matrix first, as with TruncatedSVD")
        features = sparse.toarray()
    try:
        if np.iscomplexobj(features) or np.ma.is_masked(features):
            raise ValueError("some are complex or masked")
        values = np.ascontiguousarray(features, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"features must be a rectangular array of real numbers: {error}") from None
    if values.ndim != 2:
        raise BadInput(f"features must have a row for each document, not shape {values.shape}")
    if problem := size_problem(len(values), values.shape[1], most_rows):
        raise BadInput(problem)
    if not -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(values) <= MAX_MAGNITUDE))[0]
        raise BadInput(
            f"features[{row}, {column}] is {values[row, column]}; "
            f"a feature must be a number within ±{MAX_MAGNITUDE:g}"
        )
    return values


def checked_labels(labels: ArrayLike, count: int, name: str = "labels") -> NDArray[np.bool_]:
    given = np.asarray(labels)
    if given.shape != (count,):
        raise BadInput(f"{name} must have one entry for each of {count} rows, not {given.shape}")
    if given.dtype.kind not in "biuf" or np.ma.is_masked(labels):
        raise BadInput(f"{name} must be True/False, 1/0 or +1/-1, with none missing")
    negative = -1 if (given == -1).any() else 0
    if len(unknown := np.flatnonzero((given != 1) & (given != negative))):
        row = unknown[0]
        raise BadInput(f"{name}[{row}] is {given[row]}; use True/False, 1/0 or +1/-1")
    return given == 1


def checked_partial_labels(
    labels: Sequence[object], count: int, name: str = "labels"
) -> NDArray[np.int8]:
    """1, 0, or UNLABELLED for None or NaN. A -1 could mean either of the last, and is refused."""
    meanings = {True: 1, False: 0, None: UNLABELLED}
    if len(labels) != count:
        raise BadInput(f"{name} must have one entry for each of {count} documents")
    try:
        given: list[Any] = [None if str(one) in ("nan", "<NA>") else one for one in labels]
        return np.array([meanings[label] for label in given], np.int8)
    except (KeyError, TypeError) as error:
        raise BadInput(f"{name} must be 1, 0 or None for not reviewed, unlike {error}") from None


def checked_names(names: Sequence[object] | None, count: int, kind: str) -> list[str]:
    """Ids or column names: distinct, and 1, 2, 3 and so on by default."""
    texts = [str(name) for name in (range(1, count + 1) if names is None else names)]
    if len(texts) != count:
        raise BadInput(f"{count} {kind} are needed, not {len(texts)}")
    for text in texts:
        if not 1 <= len(text) <= MAX_ID_CHARACTERS:
            raise BadInput(f"{kind} have 1 to {MAX_ID_CHARACTERS} characters, unlike {text[:40]!r}")
    if len(set(texts)) < count:
        raise BadInput(
            f"{kind} must be distinct, but {Counter(texts).most_common(1)[0][0]!r} repeats"
        )
    try:
        "".join(texts).encode()
    except UnicodeError as error:
        raise BadInput(f"{kind} must be valid Unicode: {error}") from None
    return texts


def fitting_dimensions(usual: int, documents: int) -> int:
    """A default gives way in a large collection, since every party holds every feature."""
    return min(usual, max(DIMENSIONS, _USUAL_CELLS // max(documents, 1)))


def text_corpus(
    documents: Sequence[Document],
    texts: Sequence[str],
    dimensions: int = DIMENSIONS,
    model: str | None = None,
    featuriser: TextFeaturiser | None = None,
    notices: Iterable[tuple[int, str]] = (),
    progress: Progress = silent,
    private: bool = True,
) -> Corpus:
    """The documents with their features, by the given featuriser or else by a new one.

    With `private`, the features are fitted to these texts, and only the producer can work them
    out. A proof needs the others, which follow from the featuriser and one text alone.

    `notices` are the position and kind of each oddity in reading. A message with text in its
    headers only has too little to vouch for it, so its row is blank.
    """
    if not all(map(has_text, entries_of(documents))):
        documents = read_documents(documents).documents
    if problem := size_problem(len(texts), featuriser.dimensions if featuriser else dimensions):
        raise BadInput(problem)
    # With more, axes would fit noise, and nearly every document would be a critical point.
    dimensions = max(1, min(dimensions, len(texts) // 4))
    given = featuriser or (Embedded.of(model, dimensions) if model else Words(dimensions))
    shared = shareable(given)
    assert isinstance(shared, Words | Embedded)
    rule: FromText
    if not private or isinstance(given, Fitted):
        rule = given if private else shared
        projected = rule.project(texts, progress)
    elif isinstance(given, Embedded):
        rule, projected = given.fit(texts)
    else:
        rule, projected = fit_terms(texts, given.dimensions, progress)
    features, noticed = rule.encoded(projected), list(notices)
    kinds = [one.kind for one in entries_of(documents)]
    oversized = [at for at, kind in enumerate(kinds) if kind == OVERSIZED]
    unopened = sorted({at for at, kind in noticed if kind == UNOPENED})
    containers = [at for at in unopened if kinds[at] not in (*MAIL, "family", "fields")]
    features[[*oversized, *containers, *(at for at, kind in noticed if kind == NO_BODY)]] = 0
    textless = np.flatnonzero(~features.any(1)).tolist()
    partly_read = {at for at, kind in noticed if kind not in READ_IN_FULL}.difference(textless)
    return Corpus(
        shared,
        features,
        documents.__getitem__,
        textless,
        partly_read=len(partly_read),
        documents=documents,
        fitted=cast(FittedFeaturiser, rule) if private else None,
        oversized=oversized,
        unopened=unopened,
        unopened_bytes=sum(true_size(documents[at]) for at in unopened),
    )
