"""Multi-party discovery: Algorithm 3 of Dong, Hartline and Vijayaraghavan."""

from protocol import messages as m
from protocol.errors import CapReached, PeerFault, Undecided
from protocol.proceedings import Proceedings
from protocol.roles import PRODUCER, REQUESTER
from protocol.sampling import draw_sample
from protocol.strict import critical_points_protocol
from protocol.terms import Discovery


def discovery_matter(matter: Proceedings, terms: Discovery) -> m.Closing:
    matter.take_deposit()
    sample = _sample(matter, terms)
    matter.recorder.add("sample", rows=sample)
    try:
        return _discover(matter, terms, sample)
    except CapReached:
        positives = sorted(decision.row for decision in matter.decisions if decision.settled)
        return matter.close("capped", positives, sample=len(sample))


def _discover(matter: Proceedings, terms: Discovery, sample: m.Rows) -> m.Closing:
    if (outcome := critical_points_protocol(matter, sample)) == "not_separable":
        matter.disclose(sample)  # the forfeit is the sample, never the corpus
    if unsettled := sorted(matter.disclosed - {decision.row for decision in matter.decisions}):
        matter.settle(unsettled, matter.trent.claims(unsettled))

    labels = dict(sorted((decision.row, bool(decision.settled)) for decision in matter.decisions))
    positives = [row for row, responsive in labels.items() if responsive]
    if len(positives) in (0, len(labels)):
        return matter.close("one_class", positives, sample=len(sample))
    if (produced := _classify(matter, terms, list(labels), list(labels.values()))) is None:
        if outcome == "verified" and terms.check == "canonical":
            raise PeerFault(REQUESTER, "calls labels inseparable that were proved separable")
        return matter.close("not_separable", positives, sample=len(sample))
    # Rows with no text all score alike, so their side of the classifier means nothing.
    produced = sorted(set(produced).intersection([*matter.readable, *positives]))
    matter.disclose(produced)
    changed = any(decision.settled != decision.producer for decision in matter.decisions)
    return matter.close("corrected" if changed else "verified", produced, sample=len(sample))


def _sample(matter: Proceedings, terms: Discovery) -> m.Rows:
    """Drawn after the deposit, so that the producer cannot dress the sampled rows for it."""
    documents, with_text = matter.offer.documents, matter.offer.with_text
    if len(with_text) < terms.sample:
        raise PeerFault(PRODUCER, f"has {len(with_text):,} usable documents, fewer than the sample")
    if terms.rehearsed_sample is None:
        coin = matter.trent.toss("coin for the sample")
        return [with_text[at] for at in draw_sample(coin, len(with_text), terms.sample)]
    rows = matter.trent.clients.ask(PRODUCER, m.AskRows(terms.rehearsed_sample), m.Copies)
    sample = sorted(set(rows.message.rows))
    if len(sample) != terms.sample or sample[-1] >= documents:
        raise PeerFault(PRODUCER, "did not name the rows of the sample")
    return sample


def _classify(
    matter: Proceedings, terms: Discovery, rows: m.Rows, settled: list[bool]
) -> m.Rows | None:
    matter.lend_features([row for row in rows if row in matter.upheld])
    answer = matter.trent.clients.ask(
        REQUESTER, m.AskClassifier(rows, settled), m.Classifier | m.Inseparable | m.OverBudget
    )
    if isinstance(answer.message, m.Inseparable):
        return None
    if isinstance(answer.message, m.OverBudget):
        raise Undecided("the requester finds the sample's margin too thin for 64-bit scores")
    classifier = answer.array("classifier", (matter.offer.featuriser.dimensions + 1,))
    return matter.trent.classify(classifier, rows, settled, terms.check)
