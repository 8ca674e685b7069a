"""The Critical Points Protocol: Algorithm 1 of Dong, Hartline and Vijayaraghavan."""

from protocol.errors import CapReached
from protocol.messages import Closing, Outcome, Rows
from protocol.oblivious_cost import oblivious_size_problem
from protocol.proceedings import Proceedings
from protocol.terms import Strict


def strict_matter(matter: Proceedings, terms: Strict) -> Closing:
    matter.take_deposit(oblivious_size_problem if terms.solver == "oblivious" else None)
    try:
        return matter.close(_prove_and_disclose(matter, terms))
    except CapReached:
        return matter.close("capped")


def _prove_and_disclose(matter: Proceedings, terms: Strict) -> Outcome:
    textless, with_text = matter.offer.textless, matter.offer.with_text
    outcome = critical_points_protocol(matter, with_text) if with_text else "verified"
    if outcome == "not_separable" and terms.producers > 1 and not terms.forfeit_all:
        return "stopped"  # one producer's labels must not expose the others' documents
    if outcome == "not_separable":
        matter.disclose(list(range(matter.offer.documents)))
    elif textless:  # outside the proof: only her own word speaks for these
        matter.disclose(volunteered := matter.ask_positives(textless).rows)
        matter.settle(volunteered, [True] * len(volunteered))
    return outcome


def critical_points_protocol(matter: Proceedings, rows: Rows) -> Outcome:
    """Run on some deposited rows. What `not_separable` discloses is left to the caller."""
    matter.take_labels(rows)
    first = matter.trent.positives_and_critical_points()
    if first is None:
        return "not_separable"
    matter.disclose(first.rows)
    matter.uncertified += first.uncertified
    matter.first_batch = len(first.rows)

    settled = matter.settle(first.rows, first.claimed)
    if settled == first.claimed:
        return "verified"

    leaked = matter.trent.leak(first.rows, list(map(bool, settled)))
    if leaked is None:
        return "not_separable"
    matter.disclose(leaked.rows)
    matter.uncertified += leaked.uncertified
    matter.leaked = leaked.rows
    return "corrected"
