"""The plaintext engine: Trent as in the paper, one party that sees everything."""

import numpy as np

from mpc.budget import CONSTANT, FEATURE_LIMIT, max_coefficient
from mpc.engines.clear import ClearParty
from mpc.ring import Ring
from mpc.shared import Shared
from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.separability import separable
from plaintext_ref.svm import Linear, TooThin, canonical_svm
from protocol.errors import PeerFault, Undecided
from protocol.messaging import messages as m
from protocol.roles import PRODUCER
from protocol.trent.interface import Check, Finding, Trent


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

    def positives_and_critical_points(self) -> Finding | None:
        scope, positive = np.array(self._scope), self.party.value(self._labels) == 1
        points = self._points[scope]
        if not separable(points[positive], points[~positive]):
            return None
        step = "Testing every point in the clear"
        self._progress(step, 0, 1)
        critical = critical_points(points, np.flatnonzero(positive).tolist())
        self._progress(step, 1, 1)
        groups = [scope[(points == points[at]).all(1)].tolist() for at in sorted(critical)]
        copies = [group[0] for group in groups]
        if PRODUCER in self._owners:
            copies = self.clients.ask(PRODUCER, m.AskCopies(groups), m.Chosen).message.rows
        if len(copies) != len(groups) or not all(map(list.__contains__, groups, copies)):
            raise PeerFault(PRODUCER, "a row that it names is no copy of its critical point")
        named = positive | np.isin(self._scope, copies)
        return Finding(scope[named].tolist(), positive[named].tolist())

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

    def _check_features(self, producer: str, features: Shared) -> None:
        values = self.party.value(features)
        if values.min() < -FEATURE_LIMIT or values.max() >= FEATURE_LIMIT:
            raise PeerFault(producer, "a feature is out of range")

    def _check_labels(self, producer: str, labels: Shared) -> None:
        if not np.isin(self.party.value(labels), (0, 1)).all():
            raise PeerFault(producer, "a label is neither 0 nor 1")
