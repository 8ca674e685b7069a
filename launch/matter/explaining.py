"""What only a holder of every row can say of a rehearsal: why it stopped, or that it is right."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from launch.matter.inputs import MatterInputs
from launch.result import DiscoveryResult, Result
from protocol.errors import Undecided
from protocol.progress import Progress

R = TypeVar("R", bound=Result)

_INSEPARABLE = ("stopped", "not_separable")


def explained(result: R, inputs: MatterInputs, labels: np.ndarray, progress: Progress) -> R:
    """The result, with the rows in the way of these `labels` if they are inseparable.

    Raises:
        BadInput: the rounding of a column stopped the matter, or made its result wrong.
        Undecided: the oblivious solver's tolerance did.
    """
    if result.outcome not in _INSEPARABLE and not (inputs.holdings and result.outcome != "capped"):
        return result
    from protocol.solving.disclosure import DisclosureSolver

    corpus, scope = inputs.corpus(), np.array(inputs.with_text, np.intp)
    if isinstance(result, DiscoveryResult):
        scope = np.array(sorted(inputs.order[name] for name in result.sample))
    obligations, positive = DisclosureSolver(corpus, scope, progress), labels[scope] == 1
    decided = ((sent.document.id, sent.decision) for sent in result.deliveries)
    settled = {inputs.order[name]: said.settled is True for name, said in decided if said}
    if any(line.upheld for line in result.privilege_log):  # the log has no ids
        settled |= {at: inputs.truth[at] != 0 for at in corpus.privileged}
    settled = {at: settled[at] for at in scope.tolist() if at in settled}

    if result.outcome in _INSEPARABLE:
        in_the_way = obligations.in_the_way(positive, settled)
        if in_the_way or not result.policy.oblivious:
            return replace(result, in_the_way=in_the_way)
        raise _too_close("the labels are separable")
    # Several producers hold a table, so each position is a row.
    reviewed = np.array(sorted(settled))
    findings = [obligations.of(positive)]
    if result.overturned:
        findings.append(obligations.of(np.array([settled[at] for at in reviewed]), reviewed))
    shown = [inputs.order[name] for name in result.disclosed]
    if all(found and not obligations.missing(found.needed, shown) for found in findings):
        return result
    if result.rounded_columns:
        raise obligations.too_coarse("withholds a row that the values as written would disclose")
    raise _too_close("a withheld row is not safe")


def _too_close(fact: str) -> Undecided:
    return Undecided(f"{fact}, by less than the oblivious solver can tell; use the certified one")
