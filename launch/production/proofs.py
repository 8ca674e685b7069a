"""Checking the witnesses and layers in a record, on which a strict matter's outcome rests."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Annotated

import msgspec
import numpy as np

from launch.production.formats import Signed
from mpc.budget import FEATURE_LIMIT, rays
from protocol.features.featuriser import Featuriser
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Decision
from protocol.policies.strict import Strict
from protocol.shelf import Entry, loaded

_Feature = Annotated[int, msgspec.Meta(ge=-FEATURE_LIMIT, lt=FEATURE_LIMIT)]

NOT_CHECKED_FOR_TEXTS = (
    "A witness among texts rests on the parties' signatures, but for its labels: its features "
    "would give away words of documents that the production leaves out."
)


class _Witness(msgspec.Struct):
    rows: list[int]
    labels: list[bool]
    features: list[list[_Feature]] | None


def proof_faults(
    signed: Signed, featuriser: Featuriser, documents: Mapping[int, Entry]
) -> Iterator[str]:
    """What is wrong with the record's witnesses and layers. Raises ValueError if one is damaged."""
    settled, witnesses, layers = dict[int, bool | None](), [], []
    for number, step in enumerate(signed.record.steps, 1):
        if step.kind == "review":
            decisions = msgspec.convert(step.facts.get("decisions"), list[Decision])
            settled.update((decision.row, decision.settled) for decision in decisions)
        elif step.kind == "layer":
            layers.append(msgspec.convert(step.facts.get("rows"), list[int]))
        elif step.kind == "witness":
            witnesses.append((witness := msgspec.convert(step.facts, _Witness)).rows)
            if [*map(settled.get, witness.rows)] != witness.labels:
                yield f"step {number} (witness) does not have the labels that were settled"
            elif problem := _problem_of(witness, featuriser, documents):
                yield f"step {number} (witness) {problem}"
    used = [*chain(*witnesses, *layers)]
    if len(settled.keys() & used) < len(used):
        yield "a witness or a layer has a row that another has too, or that nobody reviewed"

    assert signed.grounds
    if isinstance(policy := signed.grounds.policy, Strict):
        outcome, outliers = signed.grounds.outcome, policy.outliers
        unseen = signed.verdict.documents - len({*settled, *signed.grounds.textless_rows})
        is_refuted = len(witnesses) > outliers
        has_layers = not unseen or len(witnesses) + len(layers) > outliers
        if outcome == "audited" and not (is_refuted or (witnesses and has_layers)):
            yield "the strict proof was given up without the witnesses that refute it"
        if outcome in ("verified", "corrected") and (is_refuted or (outliers and not has_layers)):
            yield f"its witnesses and layers do not make a proof with {outliers:,} outliers"


def _problem_of(
    witness: _Witness, featuriser: Featuriser, documents: Mapping[int, Entry]
) -> str | None:
    from protocol.solving.witnesses import is_witness  # with scipy, which is slow to load

    if len(set(witness.labels)) < 2 or len(witness.rows) > featuriser.dimensions + 2:
        return "is no witness"
    if not isinstance(featuriser, TableFeaturiser):
        return None
    if not documents.keys() >= set(witness.rows):
        return "has a row that is not in the production"
    own = featuriser.features([loaded(documents[row]) for row in witness.rows])
    features = np.array(witness.features or [], np.int64)
    if features.shape != own.shape or (np.abs(features - own) > featuriser.tolerance).any():
        return "has other features than its rows"
    if not is_witness(rays(features, np.array(witness.labels))):
        return "is no witness: a linear rule fits its labels"
    return None
