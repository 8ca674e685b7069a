"""The featurisers of text: by its terms, or by a model's embedding."""

import decimal
import re
import zlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Ring
from protocol.documents.extraction import extract_deposited, extractor_versions, libraries
from protocol.documents.readings import Lazy
from protocol.documents.terms import folded, terms_of
from protocol.errors import NotSetUp
from protocol.features.encoding import Column, encode, fit_encoding
from protocol.progress import Progress, silent
from protocol.sealing import Document
from protocol.spreading import spread

Floats = NDArray[np.float64]
Terms = Callable[[str], list[str]]

NO_BODY = "no body"
"""The kind of notice that a message gets when only its headers have text."""

MIN_DOCUMENTS = 5
"""A term in fewer distinct documents is left out, since its hash would betray them."""

_BUCKETS = 1 << 20
_MAX_CELLS = 1 << 23
_FITTED_ON = 20_000
"""Of more texts than this, an even sample gives the terms and the axes."""
_BATCH_CHARACTERS = 1 << 21
_WORTH_SPREADING = 10_000
_MAX_COUNT = 255
_UNIT = 64
_FORMAT_1_TERM = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]{2,}")
# 1 + ln(count), from a logarithm that is correctly rounded everywhere.
_DAMPED = np.array(
    [0, *(round(_UNIT * (1 + decimal.Context().ln(n))) for n in range(1, _MAX_COUNT + 1))]
)


class FromText(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    encoding: tuple[Column, ...]
    extractors: dict[str, str]
    """The versions of the extractor and the libraries that took the text from the documents."""

    tolerance: ClassVar[int] = 0
    """By how much a recomputed feature may differ from the deposited one."""

    def __post_init__(self) -> None:
        if any(column.lossless for column in self.encoding):
            raise ValueError("the features of text have no decimals")
        known = {"extractor", *libraries(self.extractor)}
        for name, version in self.extractors.items():
            if name not in known or not re.fullmatch(r"[\w.+-]{1,40}", version, re.ASCII):
                raise ValueError("it names an unknown text library or version")

    @property
    def extractor(self) -> int:
        """The version of extraction that gives this featuriser's text."""
        return int(self.extractors.get("extractor", 1))

    @property
    def dimensions(self) -> int:
        return len(self.encoding)

    @property
    def steps(self) -> dict[str, float]:
        """The features of a text have no units, so a step is given as a part of their range."""
        return {"the range of each feature": 1 / (2 * FEATURE_LIMIT)}

    @property
    def rounded_columns(self) -> dict[str, float]:
        """None: the integers are the features of a text, not a rounded copy of them."""
        return {}

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """A row for each text. It is all zeros for a text with nothing usable."""
        raise NotImplementedError

    def encoded(self, projected: Floats) -> Ring:
        return encode(projected, self.encoding, clip=True)

    @property
    def blank(self) -> Ring:
        """The row of a document with no usable text."""
        return np.asarray(self.encoded(np.zeros((1, self.dimensions)))[0])

    def row_of(self, text: str) -> list[int] | None:
        """None if the text has nothing usable."""
        projected = self.project([text])
        return self.encoded(projected)[0].tolist() if projected.any() else None

    def features(self, documents: Sequence[Document]) -> Ring:
        return self.read(documents)[0]

    def read(self, documents: Sequence[Document]) -> tuple[Ring, NDArray[np.bool_]]:
        """Each one's row, and whether it is a message with text in its headers only."""
        read = (extract_deposited(document, self.extractor) for document in documents)
        found = [(one.text, NO_BODY in dict(one.notices)) for one in read]
        rows = self.encoded(self.project([text for text, _ in found]))
        return rows, np.array([bodiless for _, bodiless in found], bool)

    def require_ready(self) -> None:
        """Whether this machine can work out a document's row as the producer's does."""
        self.require_same_extractors()

    def require_same_extractors(self, exactly: bool = False) -> None:
        """Other text would give other features, and an honest producer would get the blame.

        Python's last number seldom matters, and under version 1 none was agreed. So those are
        compared only `exactly`, once features have differed.
        """
        ours, theirs = extractor_versions(self.extractor), self.extractors.get("python", "")
        same_series = ours["python"].split(".")[:2] == theirs.split(".")[:2]
        if not exactly and (same_series or self.extractor == 1):
            ours["python"] = theirs
        if wanted := [f"{k}=={v}" for k, v in self.extractors.items() if ours.get(k) != v]:
            raise NotSetUp(
                f"the featuriser reads documents with {', '.join(wanted)}; install that, and run "
                "the command again"
            )


def principal_axes(rows: object, dimensions: int) -> Floats:
    """A column for each leading right singular vector, of a dense or sparse matrix."""
    from sklearn.utils.extmath import randomized_svd

    _, strengths, axes = randomized_svd(rows, dimensions, n_iter=5, random_state=0)
    return np.asarray(axes[strengths > 1e-9 * strengths[0]].T)


def usable_dimensions(wanted: int, documents: int, inputs: int) -> int:
    """With nearly as many axes as documents, the public axes would spell the documents out."""
    return max(1, min(wanted, documents // 4, inputs))


class TermFeaturiser(FromText, frozen=True, tag="terms"):
    """Hashed TF-IDF with SVD. It is applied in integers, so every machine gets the same rows.

    Of format 1, whose terms end at a combining mark. Saved ones must give the same rows.
    """

    buckets: bytes
    """The hashes of the terms that are kept, as ascending little-endian int32."""
    rarities: bytes
    """Each one's inverse document frequency, in 64ths, as int16."""
    axes: bytes
    """A row of int16 for each."""

    def __post_init__(self) -> None:
        FromText.__post_init__(self)
        count, odd = divmod(len(self.buckets), 4)
        if odd or (len(self.rarities), len(self.axes)) != (2 * count, 2 * count * self.dimensions):
            raise ValueError("the terms, their rarities and their axes differ in number")
        buckets = np.frombuffer(self.buckets, "<i4")
        if count and not 0 <= buckets.min() <= buckets.max() < _BUCKETS:
            raise ValueError("a term's hash is out of range")

    @staticmethod
    def terms(text: str) -> list[str]:
        return _FORMAT_1_TERM.findall(folded(text))

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        axes = np.frombuffer(self.axes, "<i2").reshape(-1, self.dimensions)
        kept = np.frombuffer(self.buckets, "<i4"), np.frombuffer(self.rarities, "<i2"), axes
        return _project_all(type(self).terms, texts, *kept, progress)


class TermFeaturiser2(TermFeaturiser, frozen=True, tag="terms-2"):
    """Of format 2. The tag is in the digest, so both sides cut a text into the same terms."""

    @staticmethod
    def terms(text: str) -> list[str]:
        return terms_of(text)


def fit_terms(
    texts: Sequence[str], dimensions: int, extractors: dict[str, str], progress: Progress = silent
) -> tuple[TermFeaturiser, Floats]:
    """The featuriser, which has seen no label, and the texts as it projects them."""
    from scipy.sparse import vstack

    step = -(-len(texts) // _FITTED_ON)
    sample = texts if step == 1 else Lazy(-(-len(texts) // step), lambda at: texts[at * step])
    counts = vstack([*_counted(terms_of, sample, "Fitting the features", progress)], "csr")
    distinct = sorted({hash(text): at for at, text in enumerate(sample)}.values())
    frequencies = np.bincount(counts[distinct].indices, minlength=_BUCKETS)
    commonest = np.argsort(-frequencies, kind="stable")[: _MAX_CELLS // dimensions]
    buckets = np.sort(commonest[frequencies[commonest] >= MIN_DOCUMENTS])
    rarities = np.rint(_UNIT * (1 + np.log((1 + len(distinct)) / (1 + frequencies[buckets]))))
    weights, lengths = _weigh(counts[:, buckets], rarities.astype(np.int16))
    axes = np.zeros((0, 1), np.int16)
    if len(buckets):
        width = usable_dimensions(dimensions, len(distinct), len(buckets))
        found = principal_axes(weights.multiply(1 / lengths).tocsr().astype(np.float32), width)
        axes = np.rint(found * (2**15 - 1) / np.abs(found).max(0)).astype(np.int16)
    if step == 1:
        projected = _project(weights, lengths, axes)
    else:
        projected = _project_all(
            terms_of, texts, buckets, rarities.astype(np.int16), axes, progress
        )
    stored = buckets.astype("<i4"), rarities.astype("<i2"), axes.astype("<i2")
    encoding = fit_encoding(projected, lossless=False)
    return TermFeaturiser2(encoding, extractors, *(part.tobytes() for part in stored)), projected


def _project_all(
    terms: Terms,
    texts: Sequence[str],
    buckets: np.ndarray,
    rarities: np.ndarray,
    axes: np.ndarray,
    progress: Progress,
) -> Floats:
    projected, done, wide = np.empty((len(texts), axes.shape[1])), 0, axes.astype(np.int64)
    for counts in _counted(terms, texts, "Featurising", progress):
        rows = slice(done, done := done + counts.shape[0])
        projected[rows] = _project(*_weigh(counts[:, buckets], rarities), wide)
    return projected


def _counted(terms: Terms, texts: Sequence[str], step: str, progress: Progress) -> Iterator[Any]:
    """A sparse matrix for each batch of texts."""

    def batches() -> Iterator[tuple[Terms, list[str]]]:
        batch, size = [], 0
        for at, text in enumerate(texts, 1):
            batch.append(text)
            if (size := size + len(text)) >= _BATCH_CHARACTERS or at == len(texts):
                yield terms, batch
                batch, size = [], 0

    done = 0
    for counts in spread(_count_terms, batches(), len(texts) >= _WORTH_SPREADING):
        progress(step, done := done + counts.shape[0], len(texts))
        yield counts


def _count_terms(terms_of_one: Terms, texts: list[str]) -> Any:
    from scipy.sparse import csr_matrix

    hashes, ends = array("I"), [0]
    for terms in map(terms_of_one, texts):
        hashes.extend(map(zlib.crc32, map(str.encode, terms)))
        ends.append(len(hashes))
    buckets = np.array(hashes, np.int64) % _BUCKETS
    counts = csr_matrix((np.ones_like(buckets), buckets, ends), (len(ends) - 1, _BUCKETS))
    counts.sum_duplicates()
    return counts


def _weigh(counts: Any, rarities: np.ndarray) -> tuple[Any, Floats]:
    """Sparse integer weights, and each row's length."""
    weights = counts.copy()
    weights.data = _DAMPED[np.minimum(counts.data, _MAX_COUNT)] * rarities[counts.indices]
    squares = np.asarray(weights.multiply(weights).sum(1))
    return weights, np.sqrt(np.maximum(squares, 1))


def _project(weights: Any, lengths: Floats, axes: np.ndarray) -> Floats:
    return np.asarray(weights @ axes.astype(np.int64, copy=False) / lengths)
