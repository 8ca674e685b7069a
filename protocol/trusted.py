"""Trent as the paper has him: one party who sees everything. The plaintext engine."""

import numpy as np

from mpc.budget import CONSTANT, FEATURE_LIMIT, max_coefficient
from mpc.keystream import Ring, fresh_key
from mpc.opening import Opening
from plaintext_ref.audit import top_negatives
from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.separability import separable
from plaintext_ref.svm import Linear, TooThin, canonical_svm
from protocol import messages as m
from protocol.conversation import Clients, Links
from protocol.errors import PeerFault, Undecided
from protocol.progress import Progress, silent
from protocol.roles import PRODUCER, REQUESTER
from protocol.terms import Check
from protocol.trent import Finding


class TrustedTrent:
    _features: Ring
    _keys: Ring
    _owners: dict[str, slice]
    _scope: Ring
    _positive: np.ndarray

    def __init__(self, links: Links, progress: Progress = silent) -> None:
        self.clients = Clients(links, agree=lambda public: True)
        self.openings: list[Opening] = []
        self._progress = progress

    def hold_deposit(self, features: Ring, keys: Ring, owners: dict[str, slice]) -> None:
        for producer, rows in owners.items():
            if features[rows].min() < -FEATURE_LIMIT or features[rows].max() >= FEATURE_LIMIT:
                raise PeerFault(producer, "a feature is out of range")
        self._features, self._keys, self._owners = features, keys, owners

    def check_listing(self, listed: dict[str, m.Rows], blank: Ring) -> None:
        for producer, rows in listed.items():
            is_blank = (self._features[self._owners[producer]] == blank).all(1)
            if not is_blank[rows].all():
                raise PeerFault(producer, "a row that is listed as having no text has some")
            if is_blank.sum() > len(rows):
                raise PeerFault(producer, "a row with no text is not listed as such")

    def hold_labels(self, rows: m.Rows, labels: dict[str, Ring]) -> None:
        for producer, hers in labels.items():
            if not np.isin(hers, (0, 1)).all():
                raise PeerFault(producer, "a label is neither 0 nor 1")
        self._scope, self._positive = np.array(rows), np.concatenate([*labels.values()]) == 1

    def positives_and_critical_points(self) -> Finding | None:
        points = self._features[self._scope]
        if not separable(points[self._positive], points[~self._positive]):
            return None
        step = "Testing every point in the clear"
        self._progress(step, 0, 1)
        critical = critical_points(points, np.flatnonzero(self._positive).tolist())
        self._progress(step, 1, 1)
        groups = [self._scope[(points == points[at]).all(1)].tolist() for at in sorted(critical)]
        copies = [group[0] for group in groups]
        if PRODUCER in self._owners:
            copies = self.clients.ask(PRODUCER, m.AskCopies(groups), m.Copies).message.rows
        if len(copies) != len(groups) or not all(map(list.__contains__, groups, copies)):
            raise PeerFault(PRODUCER, "a row that she names is no copy of its critical point")
        named = self._positive | np.isin(self._scope, copies)
        return Finding(self._scope[named].tolist(), self._positive[named].tolist())

    def leak(self, reviewed: m.Rows, settled: list[bool]) -> Finding | None:
        points = self._features[self._scope]
        at, positive = np.searchsorted(self._scope, reviewed), np.array(settled)
        if not separable(points[at[positive]], points[at[~positive]]):
            return None
        step = "Testing what the corrections leak"
        self._progress(step, 0, 1)
        leaked = leak(points, at[positive].tolist(), at[~positive].tolist())
        self._progress(step, 1, 1)
        return Finding(self._scope[sorted(leaked - set(at.tolist()))].tolist(), [])

    def toss(self, what: str) -> bytes:
        return fresh_key()

    def gather(self, public: bytes) -> list[bytes]:
        return [public]

    def claims(self, rows: m.Rows) -> list[bool]:
        return list(self._positive[np.searchsorted(self._scope, rows)].tolist())

    def classify(self, classifier: Ring, rows: m.Rows, settled: list[bool], check: Check) -> m.Rows:
        *weights, offset = classifier.tolist()
        if max(map(abs, [*weights, offset])) > max_coefficient(len(weights)):
            raise PeerFault(REQUESTER, "a coefficient of the hyperplane is out of range")
        scores = self._features @ classifier[:-1] + offset * CONSTANT
        positive = np.array(settled)
        if (np.where(positive, 1, -1) * scores[rows] <= 0).any():
            raise PeerFault(REQUESTER, "the hyperplane does not separate the labels")
        if check == "canonical":
            points = self._features[rows]
            try:
                canonical = canonical_svm(points[positive], points[~positive])
            except TooThin as error:
                raise Undecided(str(error)) from None
            if Linear(tuple(weights), offset * CONSTANT) != canonical:
                raise PeerFault(REQUESTER, "the classifier is not the maximum-margin one")
        return list(np.flatnonzero(scores >= 0).tolist())

    def top_ranked(
        self, rows: m.Rows, positives: m.Rows, request: Ring | None, depth: int, unshown: m.Rows
    ) -> m.Rows:
        first = None if request is None else request.tolist()
        top = top_negatives(self._features[rows], np.searchsorted(rows, positives), depth, first)
        return sorted({rows[at] for at in top}.intersection(unshown))

    def release(self, rows: m.Rows, receiver: str, *names: str) -> dict[str, Ring]:
        deposited = {"keys": self._keys, "features": self._features}
        released = {name: deposited[name][rows] for name in names}
        self.openings += [Opening(what, receiver, held.shape) for what, held in released.items()]
        return released

    def relay(self, secret: Ring, what: str, receiver: str) -> Ring:
        self.openings.append(Opening(what, receiver, secret.shape))
        return secret
