"""A matter's checked inputs: what the producers hold, and for a rehearsal the true labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from launch.frames import aligned, column_names, in_order, index_of
from launch.local.parts import DocumentsPart, ProducerPart
from launch.matter.agreement import Caption
from protocol.documents.scope import Scope
from protocol.errors import BadInput
from protocol.features import gram
from protocol.features.corpus import (
    UNLABELLED,
    Corpus,
    checked_feature_map,
    checked_labels,
    checked_names,
    checked_partial_labels,
    checked_values,
)
from protocol.features.table import TableFeaturiser
from protocol.policies.policy import Policy
from protocol.shelf import entries_of

T = TypeVar("T", bound=Policy)
Kernel = str | Callable[[np.ndarray, np.ndarray], ArrayLike]
"""A name; "precomputed", for features that are a Gram matrix; or a function that gives one."""


@dataclass(frozen=True)
class MatterInputs:
    producer: ProducerPart | DocumentsPart
    truth: np.ndarray
    """1, 0 or UNLABELLED."""
    holdings: Sequence[int] = ()
    """If several producers hold the rows: how many each has, in order."""
    scope: Scope | None = None
    held: Corpus | None = field(default=None, repr=False, compare=False)
    """The corpus of documents that the part was made from, which keeps their files open."""
    caption: Caption | None = None

    @classmethod
    def of_table(
        cls,
        features: ArrayLike,
        labels: ArrayLike,
        truth: ArrayLike | None = None,
        ids: Sequence[object] | None = None,
        columns: Sequence[object] | None = None,
        kernel: Kernel = "linear",
        featuriser: TableFeaturiser | None = None,
        blanks: bool = False,
    ) -> Self:
        """With `blanks`, a label may be None."""
        if not (isinstance(kernel, str) or callable(kernel)):
            raise BadInput("the kernel is a name, or a function from two arrays to a Gram matrix")
        ids = index_of(features) if ids is None else ids
        columns = column_names(features) if columns is None else columns
        if kernel != "precomputed":
            values = checked_values(in_order(features, columns))
        if callable(kernel) or kernel == "precomputed":
            values, featuriser = gram.coordinates(
                _gram_of(kernel, values) if callable(kernel) else features
            )
            columns, kernel = featuriser.columns, "linear"
        count, dimensions = values.shape

        def checked(given: Any, name: str) -> np.ndarray:
            array = np.asarray(given := aligned(given, features, name))
            has_nan = array.dtype.kind == "f" and np.isnan(array).any()
            partial = blanks and (array.dtype == object or has_nan)
            return (checked_partial_labels if partial else checked_labels)(given, count, name)

        claimed = checked(labels, "labels")
        producer = ProducerPart(
            values,
            checked_names(ids, count, "ids"),
            checked_names(columns, dimensions, "columns"),
            checked_feature_map(kernel, values),
            featuriser,
            labels=claimed,
        )
        if featuriser:
            producer.corpus()  # refuses, before anything starts, values that do not fit it
        return cls(producer, claimed if truth is None else checked(truth, "truth"))

    @classmethod
    def of_corpus(
        cls, corpus: Corpus, labels: np.ndarray, truth: np.ndarray, scope: Scope | None = None
    ) -> Self:
        assert not isinstance(corpus.featuriser, TableFeaturiser)
        entries = entries_of(corpus.documents or list(map(corpus.document, range(len(labels)))))
        part = DocumentsPart(
            entries,
            corpus.featuriser,
            corpus.features,
            list(corpus.textless),
            corpus.partly_read,
            list(corpus.privileged),
            corpus.left_out,
            corpus.claims,
            corpus.fitted,
            list(corpus.oversized),
            list(corpus.unopened),
            corpus.unopened_bytes,
            labels=labels,
        )
        return cls(part, truth, (), scope, corpus)

    def corpus(self) -> Corpus:
        return self.held or self.producer.corpus()

    @classmethod
    def of_producers(cls, each: Sequence[Self], names: Sequence[str]) -> Self:
        """Several producers' tables as one matter. Ids that clash get the producer's name."""
        parts = [one.producer for one in each if isinstance(one.producer, ProducerPart)]
        if not parts or len(parts) < len(each):
            raise BadInput("on one machine, several producers can hold only tables of numbers")
        first = parts[0]
        for name, part in zip(names, parts, strict=True):
            if differing := sorted(set(part.columns) ^ set(first.columns)):
                raise BadInput(
                    f"{name} and {names[0]} differ in the columns {', '.join(differing)}"
                )
        ids = [id_ for part in parts for id_ in part.ids]
        if len(set(ids)) < len(ids):
            ids = [
                f"{name}:{id_}" for name, part in zip(names, parts, strict=True) for id_ in part.ids
            ]
        values = np.vstack(
            [part.values[:, [*map(part.columns.index, first.columns)]] for part in parts]
        )
        labels = np.concatenate([part.labels for part in parts])
        pooled = replace(
            first, values=values, ids=checked_names(ids, len(ids), "ids"), labels=labels
        )
        truth = np.concatenate([one.truth for one in each])
        return cls(pooled, truth, [len(part.ids) for part in parts] if len(parts) > 1 else ())

    @cached_property
    def order(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.producer.ids)}

    def require_labels(self, positions: Sequence[int], why: str) -> None:
        blank = (self.producer.labels == UNLABELLED) | (self.truth == UNLABELLED)
        if missing := [at for at in positions if blank[at]]:
            first = self.producer.ids[missing[0]]
            raise BadInput(
                f"{len(missing):,} documents have no label, the first being {first!r}, and a "
                f"blank is never read as no. {why}"
            )

    @cached_property
    def shape(self) -> tuple[int, int]:
        """How many documents and features there are."""
        documents, dimensions = self.producer.corpus().features.shape
        return documents, dimensions

    @property
    def with_text(self) -> list[int]:
        textless = self.producer.textless if isinstance(self.producer, DocumentsPart) else []
        return list(np.delete(np.arange(len(self.truth)), textless).tolist())

    def checked(self, terms: T) -> T:
        """Refuses terms that do not fit these documents, and completes those that do."""
        if self.holdings:
            if not hasattr(terms, "producers"):
                raise BadInput("several producers need the strict policy")
            terms = replace(terms, producers=len(self.holdings))
        if request := getattr(terms, "request", None):
            if not isinstance(self.producer, DocumentsPart):
                raise BadInput("the text of a request can only be compared with documents")
            if not self.corpus().row_of(request):
                raise BadInput("no word of the request is common enough in the documents")
        if terms.oblivious and (problem := terms.size_problem(*self.shape)):
            raise BadInput(problem)
        if not terms.blank_labels:
            self.require_labels(self.with_text, "Label them, or use the recall policy")
        return terms

    def producers(self) -> list[ProducerPart | DocumentsPart]:
        """Each one's own part."""
        if not (self.holdings and isinstance(pooled := self.producer, ProducerPart)):
            return [self.producer]
        # The producers would agree on an encoding beforehand. Here it is fitted to all their rows.
        agreed, ends = pooled.corpus().featuriser, np.cumsum(self.holdings).tolist()
        assert isinstance(agreed, TableFeaturiser)
        return [
            ProducerPart(
                pooled.values[at],
                pooled.ids[at],
                pooled.columns,
                None,
                agreed,
                labels=pooled.labels[at],
            )
            for at in map(slice, [0, *ends], ends)
        ]


def _gram_of(
    kernel: Callable[[np.ndarray, np.ndarray], ArrayLike], values: np.ndarray
) -> ArrayLike:
    gram.require_few(len(values))
    shape = len(values), len(values)
    usage = f"a kernel takes two arrays of rows, as scikit-learn's do, and gives a {shape} matrix"
    try:
        found = kernel(values, values)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{usage}; yours raised {error!r}") from error
    if np.shape(found) != shape:
        raise BadInput(usage)
    return found
