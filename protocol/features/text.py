"""What the featurisers of text have in common."""

import re
from collections.abc import Sequence
from typing import ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Ring
from protocol.documents.extraction import extract, extractor_versions, libraries
from protocol.errors import BadInput
from protocol.features.encoding import Column, encode
from protocol.sealing import Document

Floats = NDArray[np.float64]

NO_BODY = "no body"
"""The kind of notice that a message gets when only its headers have text."""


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

    def project(self, texts: Sequence[str]) -> Floats:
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
        extracted = (extract(document, self.extractor) for document in documents)
        found = [(one.text, NO_BODY in dict(one.notices)) for one in extracted]
        rows = self.encoded(self.project([text for text, _ in found]))
        return rows, np.array([bodiless for _, bodiless in found], bool)

    def require_same_extractors(self) -> None:
        """Other text would give other features, and an honest producer would get the blame.

        Python's own version seldom matters, so it is only named if features differ.
        """
        ours = extractor_versions(self.extractor)
        ours["python"] = self.extractors.get("python", "")
        if wanted := [f"{k}=={v}" for k, v in self.extractors.items() if ours.get(k) != v]:
            raise BadInput(f"the featuriser reads documents with {', '.join(wanted)}; install that")


def principal_axes(rows: object, dimensions: int) -> Floats:
    """A column for each leading right singular vector, of a dense or sparse matrix."""
    from sklearn.utils.extmath import randomized_svd

    _, strengths, axes = randomized_svd(rows, dimensions, n_iter=5, random_state=0)
    return np.asarray(axes[strengths > 1e-9 * strengths[0]].T)


def usable_dimensions(wanted: int, documents: int, inputs: int) -> int:
    """With nearly as many axes as documents, the public axes would spell the documents out."""
    return max(1, min(wanted, documents // 4, inputs))
