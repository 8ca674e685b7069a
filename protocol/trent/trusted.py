"""The plaintext engine: Trent as in the paper, one party that sees everything."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from mpc.budget import CONSTANT, FEATURE_LIMIT, max_coefficient
from mpc.engines.clear import ClearParty
from mpc.ring import Ring
from mpc.shared import Shared
from plaintext_ref.critical_points import leak
from plaintext_ref.label_errors import critical_among, suspects_among, witness_among
from plaintext_ref.points import as_points
from plaintext_ref.separability import separable
from plaintext_ref.svm import Linear, TooThin, canonical_svm
from protocol.errors import PeerFault, Undecided
from protocol.messaging import messages as m
from protocol.roles import PRODUCER
from protocol.trent.interface import Check, Finding, Trent, without


class TrustedTrent(Trent):
    """Trent in the clear. It takes its answers from `plaintext_ref`, and asks for no proof."""

    party: ClearParty

    @property
    def _points(self) -> Ring:
        return self.party.value(self._features)

    def check_listing(self, producer: str, listed: m.Rows, blank: Ring) -> None:
        is_blank = (self._points[self._owners[producer]] == blank).all(1)
        if not is_blank[listed].all():
            raise PeerFault(producer, "a row that is listed as having no text has some")
        if is_blank.sum() > len(listed):
            raise PeerFault(producer, "a row with no text is not listed as such")

    def positives_and_critical_points(self, asked: m.AskCritical) -> Finding | None:
        labels, s = self._labels_by_row(asked.settled), as_points(self._points)
        if witness_among(s, labels):
            return None
        step = "Testing every point in the clear"
        rest, layers = dict(labels), list[m.Rows]()
        while rest and len(layers) < asked.layers:
            self._progress(step, len(layers), asked.layers)
            positives: Iterable[int] = [row for row in rest if rest[row]]
            if len(layers) + 1 < asked.layers:  # the others are kept for the next layer
                positives = critical_among(s, rest, True)
            layers.append(sorted([*positives, *self._first_copies(critical_among(s, rest), rest)]))
            rest = {row: rest[row] for row in without([*rest], layers[-1])}
        self._progress(step, 1, 1)
        new = without(sorted(chain(*layers)), asked.settled.rows)
        return Finding(new, [labels[row] for row in new], 0, layers)

    def suspects(self, settled: m.Settled, depth: int, wanted: int) -> m.Rows:
        if PRODUCER in self._owners:
            return super().suspects(settled, depth, wanted)
        labels = self._labels_by_row(settled)
        return sorted(suspects_among(as_points(self._points), labels, settled.rows, depth, wanted))

    def leak(self, reviewed: m.Rows, settled: list[bool]) -> Finding | None:
        points = self._points[self._scope]
        at, positive = np.searchsorted(self._scope, reviewed), np.array(settled)
        if not separable(points[at[positive]], points[at[~positive]]):
            return None
        step = "Testing what the corrections leak"
        self._progress(step, 0, 1)
        leaked = leak(points, at[positive].tolist(), at[~positive].tolist())
        self._progress(step, 1, 1)
        return Finding(np.array(self._scope)[sorted(leaked - set(at.tolist()))].tolist(), [])

    def classify(
        self, proposed: Shared, rows: m.Rows, settled: list[bool], check: Check, trainer: str
    ) -> m.Rows:
        classifier = self.party.value(proposed)
        *weights, offset = classifier.tolist()
        if max(map(abs, [*weights, offset])) > max_coefficient(len(weights)):
            raise PeerFault(trainer, "a coefficient of the hyperplane is out of range")
        scores = self._points @ classifier[:-1] + offset * CONSTANT
        positive = np.array(settled)
        if (np.where(positive, 1, -1) * scores[rows] <= 0).any():
            raise PeerFault(trainer, "the hyperplane does not separate the labels")
        if check == "canonical":
            points = self._points[rows]
            try:
                canonical = canonical_svm(points[positive], points[~positive])
            except TooThin as error:
                raise Undecided(str(error)) from None
            if Linear(tuple(weights), offset * CONSTANT) != canonical:
                raise PeerFault(trainer, "the classifier is not the maximum-margin one")
        return list(np.flatnonzero(scores >= 0).tolist())

    def top_of_prefixes(
        self, weights: Ring, bits: int, ignored: int, rows: m.Rows, sizes: list[int], depth: int
    ) -> m.Rows:
        scores = (self._points @ weights)[rows] >> ignored
        best = (np.argsort(-scores[:size], kind="stable")[:depth] for size in sizes)
        return sorted({rows[at] for places in best for at in places})

    def _labels_by_row(self, settled: m.Settled) -> dict[int, bool]:
        rows, labels = self._in_question(settled)
        return dict(zip(rows, (self.party.value(labels) == 1).tolist(), strict=True))

    def _first_copies(self, critical: Iterable[int], among: Iterable[int]) -> m.Rows:
        """For each critical row, the equal one that comes first in its producer's input."""
        rows = np.array(list(among))
        points = self._points[rows]
        groups = [rows[(points == self._points[row]).all(1)].tolist() for row in sorted(critical)]
        copies = [group[0] for group in groups]
        if PRODUCER in self._owners:
            copies = self.clients.ask(PRODUCER, m.AskCopies(groups), m.Chosen).message.rows
        if len(copies) != len(groups) or not all(map(list.__contains__, groups, copies)):
            raise PeerFault(PRODUCER, "a row that it names is no copy of its critical point")
        return copies

    def _guarded_witness(self, rows: m.Rows, labels: list[bool]) -> m.Rows | None:
        found = witness_among(as_points(self._points), dict(zip(rows, labels, strict=True)))
        return sorted(found) if found else None

    def _check_features(self, producer: str, features: Shared) -> None:
        values = self.party.value(features)
        if values.min() < -FEATURE_LIMIT or values.max() >= FEATURE_LIMIT:
            raise PeerFault(producer, "a feature is out of range")

    def _check_labels(self, producer: str, labels: Shared) -> None:
        if not np.isin(self.party.value(labels), (0, 1)).all():
            raise PeerFault(producer, "a label is neither 0 nor 1")
