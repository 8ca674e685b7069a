"""The matters of a trial on shares, each compared with the reference on the same integers.

Labels and sets of documents are boolean masks. The producer's table is the integers themselves, so
no rounding comes between the two sides.
"""

from collections.abc import Callable, Iterable

import numpy as np

from launch import api
from launch.engine import Parties
from launch.experiments import disclosure
from launch.experiments.disclosure import mask_of
from launch.experiments.referee import Facts, Referee, differing
from launch.matter.inputs import MatterInputs
from launch.matter.samples import seeded_lots
from launch.result import Result
from mpc.ring import Ring
from plaintext_ref.algorithm1 import critical_points_protocol
from plaintext_ref.audit import rank_until_settled, withheld_at_most
from plaintext_ref.discovery import multi_party_discovery
from plaintext_ref.label_errors import protocol_with_errors
from plaintext_ref.recall import Run
from plaintext_ref.recall_bound import confidence_of_attempt
from plaintext_ref.svm import TooThin
from protocol.errors import Undecided
from protocol.features.encoding import encode, fit_encoding
from protocol.policies.audit import Audit
from protocol.policies.critical_points import prove
from protocol.policies.foresight import ForeseenInquiry
from protocol.policies.recall import Recall

MOST_FOR_ALGORITHM_1 = 1000
"""The reference's time grows as the square of the documents, and is seconds for so many."""


def strict(
    features: Ring, claimed: np.ndarray, truth: np.ndarray, referee: Referee | None = None
) -> tuple[str, np.ndarray | None]:
    """Algorithm 1's outcome and what it shows, which is None if the matter is undecided.

    Inseparable labels disclose everything. With a trial's `referee`, it may be played on shares.
    """
    if not (referee and referee.on_shares):
        return disclosure.strict(features, claimed, truth)
    found = referee.compared(
        "strict",
        lambda engine: facts_of(
            api.run(features, claimed, truth=truth, forfeit_all=True, engine=engine)
        ),
        lambda: algorithm_1(features, claimed, truth),
        Copies(features).differing,
    )
    return found["outcome"], found["shown"]


def algorithm_1(features: Ring, claimed: np.ndarray, truth: np.ndarray) -> Facts:
    """The reference's `outcome` and `shown`. Where that is too slow, those of the clear sweeps."""
    if len(truth) > MOST_FOR_ALGORITHM_1:
        outcome, shown = disclosure.strict(features, claimed, truth)
        return {"outcome": outcome, "shown": shown}
    run = critical_points_protocol(features, np.flatnonzero(claimed), np.flatnonzero(truth))
    return {"outcome": run.outcome, "shown": mask_of(run.disclosed, len(truth))}


def with_errors(
    features: Ring, claimed: np.ndarray, truth: np.ndarray, outliers: int, referee: Referee
) -> tuple[str, np.ndarray | None]:
    """The default strict policy's outcome, and what it shows unless it goes on to the recall.

    On shares, the reference is given the suspects and the witnesses that the matter chose.
    """
    count, results = len(truth), list[Result]()

    def facts(ending: str, shown: Iterable[int]) -> Facts:
        if ending in ("refuted", "doubted", "audited"):
            return {"outcome": "audited", "shown": None}
        return {"outcome": ending, "shown": mask_of(shown, count)}

    def play(engine: Parties) -> Facts:
        results.append(api.run(features, claimed, truth=truth, outliers=outliers, engine=engine))
        return facts(results[0].outcome, (int(name) - 1 for name in results[0].disclosed))

    def chosen(kind: str) -> Callable[..., list[int]]:
        position = {sent.row: int(sent.document.id) - 1 for sent in results[0].deliveries}
        sets = ([position[row] for row in step["rows"]] for step in results[0].steps(kind))
        return lambda *_: next(sets, [])

    def reference() -> Facts:
        try:
            if results and count <= MOST_FOR_ALGORITHM_1:
                positives = np.flatnonzero(claimed), np.flatnonzero(truth)
                choices = chosen("suspects"), chosen("witness")
                ended = protocol_with_errors(features, *positives, outliers, *choices)
                return facts(ended.outcome, ended.disclosed)
            corpus = MatterInputs.of_table(features, claimed).corpus()
            ending = prove(inquiry := ForeseenInquiry(corpus, claimed, truth), outliers)
            return facts(ending, inquiry.disclosed)
        except (Undecided, ValueError):  # the latter, if those choices do not fit its own run
            return {"outcome": "undecided", "shown": None}

    found = referee.compared("strict", play, reference, Copies(features).differing)
    return found["outcome"], found["shown"]


def discovery(
    features: Ring, sample: np.ndarray, claimed: np.ndarray, truth: np.ndarray, referee: Referee
) -> Facts:
    """Algorithm 3 on these rows: its `outcome`, and what was `produced` and `shown`."""
    count = len(truth)

    def play(engine: Parties) -> Facts:
        result = api.discover(
            features, claimed, truth=truth, sample=sample.tolist(), forfeit_all=True, engine=engine
        )
        return facts_of(result) | {"produced": _mask_of_ids(result.produced, count)}

    def reference() -> Facts:
        positives = np.flatnonzero(claimed), np.flatnonzero(truth)
        try:
            run = multi_party_discovery(_deposited(features), sample, *positives)
        except TooThin:
            return {"outcome": "undecided"}
        produced, shown = mask_of(run.produced, count), mask_of(run.disclosed, count)
        return {"outcome": run.outcome, "shown": shown, "produced": produced}

    return referee.compared("discovery", play, reference, Copies(features).differing)


def bounded(
    features: Ring, claimed: np.ndarray, truth: np.ndarray, terms: Recall | Audit, referee: Referee
) -> tuple[np.ndarray, float]:
    """What the recall policy or an audit shows, and the recall that it proves.

    The terms must have a seed, which gives the reference the same samples.
    """

    def play(engine: Parties) -> Facts:
        result = api.run(features, claimed, truth=truth, policy=terms, engine=engine)
        return facts_of(result) | {"proved": result.audit and result.audit.recall_at_least}

    def reference() -> Facts:
        if isinstance(terms, Audit):
            shown, proved = _audit(_deposited(features), claimed, truth, terms)
        else:
            shown, proved = _recall(_deposited(features), claimed, truth, terms)
        return {"outcome": "audited", "shown": shown, "proved": proved}

    found = referee.compared(type(terms).__name__.lower(), play, reference)
    return found["shown"], found["proved"]


def facts_of(result: Result) -> Facts:
    """The `outcome` and `shown` of a matter on a table that was given no ids."""
    return {"outcome": result.outcome, "shown": _mask_of_ids(result.disclosed, result.documents)}


class Copies:
    """The equal rows of a table. One stands for all, and the producer's shuffle picks which."""

    def __init__(self, features: Ring) -> None:
        self.groups = np.unique(features, axis=0, return_inverse=True)[1]
        """For each row, a number that only its copies share."""

    def differing(self, found: Facts, expected: Facts) -> str:
        """How two sets of facts differ, if only the number of copies that are `shown` counts."""
        return differing(*map(self._counted, (found, expected)))

    def _counted(self, facts: Facts) -> Facts:
        shown = facts.get("shown")
        return facts if shown is None else facts | {"shown": np.bincount(self.groups, shown)}


def _recall(
    points: Ring, claimed: np.ndarray, truth: np.ndarray, terms: Recall
) -> tuple[np.ndarray, float]:
    run = Run(
        points,
        claimed.tolist(),
        truth.tolist(),
        lambda number: _lots(terms, number, len(truth)),
        terms.recall,
        terms.confidence,
        identities=Copies(points).groups.tolist(),
    )
    return mask_of(run.settled, len(truth)), run.recall_at_least


def _audit(
    points: Ring, claimed: np.ndarray, truth: np.ndarray, terms: Audit
) -> tuple[np.ndarray, float]:
    count, depth = len(truth), terms.places(int((~claimed).sum()))
    order, drawn = (np.argsort(_lots(terms, number, count), kind="stable") for number in (0, 1))
    positives = np.flatnonzero(claimed), np.flatnonzero(truth)
    ranking = rank_until_settled(points, *positives, depth, order=order.tolist())
    shown = mask_of(frozenset[int]().union(*ranking.shown), count)
    rest = drawn[~shown[drawn]]
    shown[sample := rest[: terms.for_documents(count).sample_size]] = True
    hits, confidence = int(truth[sample].sum()), confidence_of_attempt(terms.confidence, 0)
    missed = withheld_at_most(len(rest), len(sample), hits, confidence)
    held = len(set(Copies(points).groups[shown & truth]))
    return shown, held / (held + missed) if missed else 1.0


def _mask_of_ids(ids: Iterable[str], count: int) -> np.ndarray:
    return mask_of((int(name) - 1 for name in ids), count)


def _deposited(features: Ring) -> Ring:
    """The producer shifts and stretches each column. That keeps critical points, but no margin."""
    values = features.astype(float)
    return encode(values, fit_encoding(values))


def _lots(terms: Recall | Audit, number: int, count: int) -> Ring:
    assert terms.seed is not None
    return seeded_lots(terms.seed, number, count)
