"""Hashed TF-IDF with SVD. It is applied in integers, so every machine gets the same rows."""

import decimal
import re
import zlib
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from protocol.documents.terms import folded, terms_of
from protocol.features.encoding import fit_encoding
from protocol.features.text import Floats, FromText, principal_axes, usable_dimensions

MIN_DOCUMENTS = 5
"""A term in fewer distinct documents is left out, since its hash would betray them."""

_BUCKETS = 1 << 20
_MAX_CELLS = 1 << 23
_MAX_COUNT = 255
_UNIT = 64
_FORMAT_1_TERM = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]{2,}")
# 1 + ln(count), from a logarithm that is correctly rounded everywhere.
_DAMPED = np.array(
    [0, *(round(_UNIT * (1 + decimal.Context().ln(n))) for n in range(1, _MAX_COUNT + 1))]
)


class TermFeaturiser(FromText, frozen=True, tag="terms"):
    """Of format 1, whose terms end at a combining mark. Saved ones must give the same rows."""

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

    def terms(self, text: str) -> list[str]:
        return _FORMAT_1_TERM.findall(folded(text))

    def project(self, texts: Sequence[str]) -> Floats:
        counts = _count_terms(map(self.terms, texts))[:, np.frombuffer(self.buckets, "<i4")]
        axes = np.frombuffer(self.axes, "<i2").reshape(-1, self.dimensions)
        return _project(*_weigh(counts, np.frombuffer(self.rarities, "<i2")), axes)


class TermFeaturiser2(TermFeaturiser, frozen=True, tag="terms-2"):
    """Of format 2. The tag is in the digest, so both sides cut a text into the same terms."""

    def terms(self, text: str) -> list[str]:
        return terms_of(text)


def fit_terms(
    texts: Sequence[str], dimensions: int, extractors: dict[str, str]
) -> tuple[TermFeaturiser, Floats]:
    """The featuriser, which has seen no label, and the texts as it projects them."""
    counts = _count_terms(map(terms_of, texts))
    distinct = sorted({text: at for at, text in enumerate(texts)}.values())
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
    projected = _project(weights, lengths, axes)
    stored = buckets.astype("<i4"), rarities.astype("<i2"), axes.astype("<i2")
    encoding = fit_encoding(projected, lossless=False)
    return TermFeaturiser2(encoding, extractors, *(part.tobytes() for part in stored)), projected


def _count_terms(terms_of_each: Iterable[list[str]]) -> Any:
    from scipy.sparse import csr_matrix

    hashes, ends = array("I"), [0]
    for terms in terms_of_each:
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
    return np.asarray(weights @ axes.astype(np.int64) / lengths)
