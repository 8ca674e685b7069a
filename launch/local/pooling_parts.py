from launch.net.network import Network
from protocol.messaging.memory import Memory
from protocol.rados.pooling import Curator


# temporary
def curator_on(network: Network, memory: Memory | None = None) -> Curator:
    if network.count == 1:
        from protocol.rados.trusted import TrustedCurator

        return TrustedCurator(network.party(), network, memory)
    from protocol.rados.committee import CuratingCommittee

    return CuratingCommittee(network.party(), network, memory)
