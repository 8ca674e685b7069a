"""CrypTen as it comes: plain Gloo, and a first party that deals the triples."""

import os
import socket

from mpc.peers import Peers


def start_stock_crypten(folder: str, peers: Peers) -> None:
    """In each party of a rehearsal: join a group on loopback, which meets in this empty folder."""
    from mpc.engines.beaver import crypten

    os.environ.update(
        DISTRIBUTED_BACKEND="gloo",
        GLOO_SOCKET_IFNAME=socket.if_indextoname(1),
        RENDEZVOUS=f"file://{folder}/rendezvous",
        WORLD_SIZE=str(peers.count),
        RANK=str(peers.rank),
    )
    crypten.init()
