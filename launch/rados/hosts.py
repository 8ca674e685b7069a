"""What a study adds to a pooling on separate hosts: the owners' budgets, and the saved result."""

import hashlib
from dataclasses import replace

from launch.rados.draws import Draws
from launch.rados.flow import OwnersExamples, PoolingFlow
from launch.rados.ledger import OwnersCopies, PartysCopies, PrivacyLedger
from launch.rados.stored import Model, RadoSet
from launch.rados.study import Study
from launch.session import state as saved
from launch.session.host import Host
from launch.session.seat import Seat
from mpc.ring import Ring
from protocol.errors import BadInput
from protocol.progress import Progress

_EDGES = "edges"


def curate(host: Host[Study], progress: Progress) -> None:
    """Serve as a party until the study ends, and keep a copy of each owner's ledger."""
    flow = PoolingFlow(host.agreed.design.plan.terms)
    flow.attend(replace(host, safekeeping=PartysCopies(host)), None, progress)


def contribute(host: Host[Study], edges: Ring, ledger: PrivacyLedger, progress: Progress) -> None:
    """Take part as an owner. The ledger is charged once, before any share leaves.

    Raises:
        BadInput: the examples are not those agreed or begun with, or the budget is spent.
    """
    study, state, examples = host.agreed, host.state, OwnersExamples(edges)
    pool = PoolingFlow(study.design.plan.terms)
    if len(edges) != (agreed := pool.terms.rows[pool.owners.index(host.role)]):
        raise BadInput(f"the table has {len(edges):,} examples, and the study file says {agreed:,}")
    digest = hashlib.sha256(edges.tobytes()).digest()
    if state.get(_EDGES) not in (None, digest):
        raise BadInput("the table differs from the one that this study began with; restore it")
    copies = OwnersCopies(host, ledger, len(edges))
    if not state.get(saved.ENDED):
        pool.owner(examples, Draws(state), progress)  # any noise is saved before the seed is

    def play(seat: Seat) -> None:
        ledger.charge(study, len(edges))
        state.keep(_EDGES, digest)
        pool.play_owner(examples, seat)

    replace(host, safekeeping=copies).attend(play, progress)


def receive(host: Host[Study], progress: Progress) -> Model | RadoSet:
    """Take part as the receiver. A second call needs nobody else, and returns the same."""
    plan = host.agreed.design.plan
    result = PoolingFlow(plan.terms).attend(host, None, progress)
    assert result is not None
    make = plan.model if plan.rounds else plan.rados
    return make(result, None, int(host.agreed.digest[:8], 16))
