"""Trent on shares: one party's side of checking what the clients claim."""

import numpy as np

from mpc import budget, checks
from mpc.classify import produced
from mpc.compare import BATCH
from mpc.keystream import Ring
from mpc.opening import PARTIES, Opening
from mpc.party import Party
from mpc.ranking import among_top, second_moments
from mpc.shared import Shared
from mpc.spans import spans
from mpc.verifier import Bound, CheckFailed, Verifier
from protocol import messages as m
from protocol.conversation import Clients, Links
from protocol.errors import PeerFault, Undecided
from protocol.least_squares import ranking_weights, score_bits
from protocol.memory import Memory, derived_key
from protocol.progress import Progress, tracked
from protocol.roles import PRODUCER, REQUESTER
from protocol.terms import Check
from protocol.trent import Finding


class Committee:
    _features: Shared
    _keys: Shared
    _owners: dict[str, slice]
    _scope: m.Rows
    _labels: Shared

    def __init__(
        self,
        party: Party,
        links: Links,
        progress: Progress,
        memory: Memory,
        extra_bits: int = budget.EXTRA_BITS,
    ) -> None:
        self.clients = Clients(links, party.agree, memory)
        self._memory = memory
        self._extra_bits = extra_bits
        self._party = party
        self._verifier = Verifier(party)
        self._progress = progress
        self._opened: dict[int, Ring] = {}
        self._moments: Ring | None = None

    @property
    def openings(self) -> list[Opening]:
        return self._party.openings

    def hold_deposit(self, features: Ring, keys: Ring, owners: dict[str, slice]) -> None:
        self._features, self._keys = self._party.shared(features), self._party.shared(keys)
        self._owners = owners
        for producer, rows in owners.items():
            hers = self._features[rows]
            batches = spans(len(hers), BATCH // features.shape[1])
            for batch in tracked(batches, "Checking the deposit", self._progress):
                self._verifier.require(checks.features_in_range(hers[batch]))
            self._conclude(producer)

    def check_listing(self, listed: dict[str, m.Rows], blank: Ring) -> None:
        for producer, rows in listed.items():
            hers, at = self._features[self._owners[producer]], np.array(rows, np.intp)
            self._verify(producer, *checks.only_these_are_blank(self._party, hers, at, blank))

    def hold_labels(self, rows: m.Rows, labels: dict[str, Ring]) -> None:
        for producer, hers in labels.items():
            self._verify(producer, checks.labels_are_bits(self._party.shared(hers)))
        self._scope, self._labels = rows, self._party.shared(np.concatenate([*labels.values()]))

    def positives_and_critical_points(self) -> Finding | None:
        if not (answer := self._ask_claim(m.AskCritical(), self._scope)):
            return None
        claim, hyperplane = answer
        _require_among(claim.rays, claim.disclosed, "a row that is not disclosed is used as a ray")
        named = np.isin(self._scope, claim.disclosed)
        self._verify(
            PRODUCER,
            checks.none_positive(self._labels[~named]),
            *checks.separates(self._party, hyperplane, self._features[self._scope], self._labels),
        )
        labelled = Shared.concatenate(
            [self._features[claim.disclosed], self._labels[named, None]], axis=1
        )
        opened = self._party.open(labelled, "features and labels of rows for review", PARTIES)
        self._opened.update(zip(claim.disclosed, opened[:, :-1], strict=True))
        claimed = (opened[:, -1] == 1).tolist()
        withheld = without(self._scope, claim.disclosed)
        self._prove_safe(withheld, claim.rays, dict(zip(claim.disclosed, claimed, strict=True)))
        return Finding(claim.disclosed, claimed, claim.uncertified)

    def leak(self, reviewed: m.Rows, settled: list[bool]) -> Finding | None:
        unreviewed = without(self._scope, reviewed)
        if not (answer := self._ask_claim(m.AskLeak(reviewed, settled), unreviewed)):
            return None
        claim, hyperplane = answer
        # Otherwise one more row that she labels falsely would cover all the rest.
        _require_among(claim.rays, reviewed, "a row that nobody reviewed is used as a ray")
        labels = self._party.constant(np.array(settled, np.int64))
        self._verify(
            PRODUCER, *checks.separates(self._party, hyperplane, self._features[reviewed], labels)
        )
        withheld = without(unreviewed, claim.disclosed)
        self._prove_safe(withheld, claim.rays, dict(zip(reviewed, settled, strict=True)))
        return Finding(claim.disclosed, [], claim.uncertified)

    def toss(self, what: str) -> bytes:
        return self._party.toss(what, derived_key(self._memory, what))

    def gather(self, public: bytes) -> list[bytes]:
        return self._party.gather(public)

    def claims(self, rows: m.Rows) -> list[bool]:
        labels = self._labels[np.searchsorted(self._scope, rows)]
        opened = self._party.open(labels, "labels of further rows for review", PARTIES)
        return list((opened == 1).tolist())

    def classify(self, classifier: Ring, rows: m.Rows, settled: list[bool], check: Check) -> m.Rows:
        his = self._party.shared(classifier)
        labels = self._party.constant(np.array(settled, np.int64))
        self._verify(REQUESTER, *checks.separates(self._party, his, self._features[rows], labels))
        accepted = self._require_canonical(his, rows, settled) if check == "canonical" else his
        verdicts, done, total = [], 0, len(self._features)
        for batch in produced(self._party, accepted, self._features):
            verdicts.append(batch)
            self._progress("Classifying the corpus", done := done + len(batch), total)
        return list(np.flatnonzero(np.concatenate(verdicts)).tolist())

    def top_ranked(
        self, rows: m.Rows, positives: m.Rows, request: Ring | None, depth: int, unshown: m.Rows
    ) -> m.Rows:
        self._progress("Ranking on shares", 0, 1)
        if self._moments is None:
            moments = second_moments(self._party, checks.lift(self._party, self._features[rows]))
            self._moments = self._party.open(moments, "moments of the deposit", PARTIES)
        examples = self._open_features(positives, "features of responsive rows")
        weights = ranking_weights(self._moments, examples, request)
        negatives = without(rows, positives)
        scores = (self._features @ weights)[negatives]
        top = among_top(self._party, scores, depth, score_bits(self._moments, weights))
        asked = top[np.searchsorted(negatives, unshown)]
        chosen = self._party.open_bits(asked, "which rows rank highest")
        self._progress("Ranking on shares", 1, 1)
        return list(np.array(unshown)[chosen == 1].tolist())

    def release(self, rows: m.Rows, receiver: str, *names: str) -> dict[str, Ring]:
        held = {"keys": self._keys, "features": self._features}
        return {name: self._party.open(held[name][rows], name, receiver) for name in names}

    def relay(self, secret: Ring, what: str, receiver: str) -> Ring:
        return self._party.open(self._party.shared(secret), what, receiver)

    def _open_features(self, rows: m.Rows, what: str) -> Ring:
        """Of rows that are disclosed already."""
        if unopened := [row for row in rows if row not in self._opened]:
            opened = self._party.open(self._features[unopened], what, PARTIES)
            self._opened.update(zip(unopened, opened, strict=True))
        features = np.array([self._opened[row] for row in rows], np.int64)
        return features.reshape(len(rows), self._features.shape[1])

    def _require_canonical(self, his: Shared, rows: m.Rows, settled: list[bool]) -> Ring:
        from protocol.max_margin import canonical_svm  # with scipy, which is slow to load

        features = self._open_features(rows, "features of further settled rows")
        canonical = canonical_svm(features, np.array(settled))
        assert canonical is not None  # his classifier has just separated these rows
        self._verify(REQUESTER, checks.equals_canonical(his, canonical))
        return canonical

    def _ask_claim(self, question: m.Message, allowed: m.Rows) -> tuple[m.Claim, Shared] | None:
        answer = self.clients.ask(PRODUCER, question, m.Claim | m.Inseparable | m.OverBudget)
        if isinstance(answer.message, m.Inseparable):
            return None
        if isinstance(answer.message, m.OverBudget):
            if isinstance(question, m.AskLeak):
                self._test_excuse(question)
            raise Undecided(
                "the producer finds the labels separable, but no proof of it that fits 64-bit "
                "shares; the matter stops, and nothing further is disclosed"
            )
        claim: m.Claim = answer.message
        _require_among(claim.disclosed, allowed, "a row that is not in question is disclosed")
        if not 1 <= len(claim.rays) <= budget.MAX_RAYS:
            raise PeerFault(PRODUCER, f"a proof must use 1 to {budget.MAX_RAYS:,} rays")
        if claim.uncertified > len(claim.disclosed):
            raise PeerFault(PRODUCER, "more rows are called uncertified than are disclosed")
        hyperplane = answer.array("hyperplane", (self._features.shape[1] + 1,))
        return claim, self._party.shared(hyperplane)

    def _test_excuse(self, question: m.AskLeak) -> None:
        """The reviewed rows are open, so a producer who was caught cannot just plead the budget."""
        from protocol.solver import fitting_hyperplane  # with scipy, which is slow to load

        settled = dict(zip(question.reviewed, question.settled, strict=True))
        fitting_hyperplane(self._public_rays(question.reviewed, settled))
        if len(settled) <= budget.MAX_RAYS:
            raise PeerFault(PRODUCER, "her labels were overturned, and she declines to go on")

    def _prove_safe(self, withheld: m.Rows, ray_rows: m.Rows, labels: dict[int, bool]) -> None:
        rays = self._public_rays(ray_rows, labels)
        batches = spans(len(withheld), checks.cone_batch(rays, self._extra_bits))
        for batch in tracked(batches, "Checking the withheld rows", self._progress):
            rows = withheld[batch]
            answer = self.clients.ask(PRODUCER, m.AskWeights(rows), m.Weights)
            weights = self._party.shared(answer.array("weights", (len(rows), len(rays))))
            features = self._features[rows]
            self._verifier.require(
                *checks.in_cone(self._party, features, weights, rays, None, self._extra_bits)
            )
        self._conclude(PRODUCER)

    def _public_rays(self, rows: m.Rows, labels: dict[int, bool]) -> Ring:
        """Built from what the parties opened, never from the producer's word."""
        features = np.array([self._opened[row] for row in rows])
        return budget.rays(features, np.array([labels[row] for row in rows]))

    def _verify(self, client: str, *bounds: Bound) -> None:
        self._verifier.require(*bounds)
        self._conclude(client)

    def _conclude(self, client: str) -> None:
        try:
            self._verifier.conclude()
        except CheckFailed as failure:
            raise PeerFault(client, str(failure)) from None


def without(rows: m.Rows, removed: m.Rows) -> m.Rows:
    return np.setdiff1d(rows, removed, assume_unique=True).tolist()


def _require_among(rows: m.Rows, allowed: m.Rows, complaint: str) -> None:
    if (np.diff(rows) <= 0).any():
        raise PeerFault(PRODUCER, "rows must be named once each, in ascending order")
    if not set(rows) <= set(allowed):
        raise PeerFault(PRODUCER, complaint)
