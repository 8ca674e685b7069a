"""What each process of a pooling is given, and what it does with it."""

import hashlib

import msgspec
import numpy as np

from launch.local.parts import RoleContext
from launch.net.network import Network
from mpc.keystream import fresh_key
from mpc.party import Opening
from plaintext_ref.rados.noise import discrete_gaussian
from protocol.messaging.conversation import Client, serve
from protocol.messaging.memory import Memory
from protocol.rados.clients import Owner, RadoHolder, Receiver
from protocol.rados.pooling import Curator, pool
from protocol.rados.scaling import Scaling
from protocol.rados.terms import FromCurator, Pooling


def curator_on(network: Network, memory: Memory | None = None) -> Curator:
    if network.count == 1:
        from protocol.rados.trusted import TrustedCurator

        return TrustedCurator(network.party(), network, memory)
    from protocol.rados.committee import CuratingCommittee

    return CuratingCommittee(network.party(), network, memory)


def _serve(client: Client, network: Network) -> None:
    serve(client, network, network.roster.parties, FromCurator)


class CuratorPart(msgspec.Struct, tag=True):
    terms: Pooling

    def play(self, context: RoleContext) -> list[Opening]:
        curator = curator_on(context.network)
        pool(curator, self.terms, discrete_gaussian, context.progress)
        return curator.openings


class OwnerPart(msgspec.Struct, tag=True):
    terms: Pooling
    scaling: Scaling
    values: np.ndarray
    labels: np.ndarray
    masks: np.ndarray | None = None
    seed: str | None = None
    """Of her masks."""

    def play(self, context: RoleContext) -> None:
        edges = self.scaling.edges(self.values, self.labels)
        key = hashlib.sha256(self.seed.encode()).digest if self.seed else fresh_key
        owner = Owner(edges, self.terms, discrete_gaussian, context.progress, key, self.masks)
        _serve(owner, context.network)


class HolderPart(msgspec.Struct, tag=True):
    rados: np.ndarray

    def play(self, context: RoleContext) -> None:
        _serve(RadoHolder(self.rados), context.network)


class ReceiverPart(msgspec.Struct, tag=True):
    terms: Pooling

    def play(self, context: RoleContext) -> np.ndarray:
        receiver = Receiver(self.terms)
        _serve(receiver, context.network)
        return receiver.result


RadoPart = CuratorPart | OwnerPart | HolderPart | ReceiverPart
