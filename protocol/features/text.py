"""The featuriser of text that the sides agree on. It holds nothing of any document."""

import decimal
import hashlib
import re
import unicodedata
import zlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Floats, Ring
from protocol.documents.extracted import NO_BODY
from protocol.documents.extraction import extract_deposited
from protocol.documents.terms import terms_of
from protocol.limits import MAX_DIMENSIONS
from protocol.progress import Progress, silent
from protocol.sealing import Document
from protocol.spreading import batched, spread

TermSplitter = Callable[[str], list[str]]
Dimensions = Annotated[int, msgspec.Meta(ge=1, le=MAX_DIMENSIONS)]

BUCKETS = 1 << 20
UNIT = 64
"""Weights are integers, in so many parts of one."""

_BATCH_CHARACTERS = 1 << 21
_WORTH_SPREADING = 10_000
_MAX_COUNT = 255
# 1 + ln(count), from a logarithm that is correctly rounded everywhere.
_DAMPED = np.array(
    [0, *(round(UNIT * (1 + decimal.Context().ln(n))) for n in range(1, _MAX_COUNT + 1))]
)
_DIGIT = re.compile("[0-9]")
_SCALE = 200
"""A random direction's entries have a deviation of 74, so features clip at about 4.4 deviations."""


class FromText(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A rule from a text to a row. A text with nothing usable gets a row of zeros."""

    tolerance: ClassVar[int] = 0
    """By how much a recomputed feature may differ from the deposited one."""

    if TYPE_CHECKING:

        @property
        def dimensions(self) -> int:
            """The number of features."""

    @property
    def steps(self) -> dict[str, float]:
        """The features of a text have no units, so a step is given as a part of their range."""
        return {"the range of each feature": 1 / (2 * FEATURE_LIMIT)}

    @property
    def rounded_columns(self) -> dict[str, float]:
        """Empty: the integers are the features of a text, not a rounded copy of them."""
        return {}

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """Return a row of real numbers for each text. Each kind of featuriser defines this."""
        raise NotImplementedError

    def _scaled(self, projected: Floats) -> Ring:
        """The integers for a unit vector's products with `random_directions`."""
        reach = FEATURE_LIMIT - 1
        return np.rint(projected * _SCALE).clip(-reach, reach).astype(np.int64)

    def encoded(self, projected: Floats) -> Ring:
        """Return the integers for rows that `project` gave. A row of zeros stays zeros."""
        return np.asarray(self._scaled(projected) * projected.any(1, keepdims=True))

    def row_of(self, text: str) -> list[int] | None:
        """Return the features of one text, or None if it has nothing usable."""
        projected = self.project([text])
        return self.encoded(projected)[0].tolist() if projected.any() else None

    def features(self, documents: Sequence[Document]) -> Ring:
        """Return the features of each document, from the text that is sealed with it."""
        return self.read(documents)[0]

    def read(self, documents: Sequence[Document]) -> tuple[Ring, NDArray[np.bool_]]:
        """Return what `features` does, and whether each document has text in its headers only."""
        found = [
            (extracted.text, NO_BODY in dict(extracted.notices))
            for extracted in map(extract_deposited, documents)
        ]
        rows = self.encoded(self.project([text for text, _ in found]))
        return rows, np.array([bodiless for _, bodiless in found], bool)

    def require_ready(self) -> None:
        """Raises NotSetUp if this machine lacks a model that the rule needs."""


class HashedWords(FromText, frozen=True, tag="words"):
    """Each term has a fixed random direction, and a text is the weighted sum of its terms'.

    It is applied in integers, so every machine gets the same rows.
    """

    dimensions: Dimensions

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """Return the sum of each text's term directions, under weights of unit length."""
        projected, done = np.empty((len(texts), self.dimensions)), 0
        for counts in term_counts(_weighty_terms, texts, "Featurising", progress):
            used = np.unique(counts.indices)
            weights = counts[:, used]
            weights.data = damped(weights.data)
            lengths = np.sqrt(np.maximum(np.asarray(weights.multiply(weights).sum(1)), 1))
            rows = slice(done, done := done + counts.shape[0])
            projected[rows] = weights @ random_directions(used, self.dimensions) / lengths
        return projected


def random_directions(numbers: NDArray[np.integer], dimensions: int) -> Ring:
    """A row of integers within ±128 for each number, which no library's version changes."""
    drawn = (hashlib.shake_128(b"%d" % number).digest(dimensions) for number in numbers.tolist())
    return np.frombuffer(b"".join(drawn), np.int8).reshape(-1, dimensions).astype(np.int64)


def damped(counts: np.ndarray) -> Ring:
    """Return 1 + ln(count) for each count, in parts of `UNIT`, and 0 for a count of 0."""
    return np.asarray(_DAMPED[np.minimum(counts, _MAX_COUNT)])


def _weighty_terms(text: str) -> list[str]:
    """The terms of a text, with the telling ones repeated so that they count for more.

    No collection says which words are common, so short ones count for less. So do those with a
    digit, which mostly tell one document from all others. Versions of Python differ on the letters
    that Unicode added lately, so each of those is a term by itself.
    """
    recent = [] if text.isascii() else list(filter(_is_recent, text))
    terms = terms_of(text.translate(dict.fromkeys(map(ord, recent), " ")) if recent else text)
    telling = [term for term in terms if len(term.encode()) > 3 and not _DIGIT.search(term)]
    return [*recent, *terms, *(f"{term} {again}" for term in telling for again in range(3))]


@cache
def _is_recent(character: str) -> bool:
    return unicodedata.ucd_3_2_0.category(character) == "Cn"


def term_counts(
    terms: TermSplitter, texts: Sequence[str], step: str, progress: Progress
) -> Iterator[Any]:
    """Yield, for each batch of texts, a sparse matrix that counts their terms by hash.

    `step` names the work to `progress`.
    """
    batches = ((terms, batch) for batch in batched(texts, len, _BATCH_CHARACTERS))
    done = 0
    for counts in spread(_count_terms, batches, len(texts) >= _WORTH_SPREADING):
        progress(step, done := done + counts.shape[0], len(texts))
        yield counts


def _count_terms(split: TermSplitter, texts: list[str]) -> Any:
    from scipy.sparse import csr_matrix

    hashes, ends = array("I"), [0]
    for terms in map(split, texts):
        hashes.extend(map(zlib.crc32, map(str.encode, terms)))
        ends.append(len(hashes))
    buckets = np.array(hashes, np.int64) % BUCKETS
    counts = csr_matrix((np.ones_like(buckets), buckets, ends), (len(ends) - 1, BUCKETS))
    counts.sum_duplicates()
    return counts
