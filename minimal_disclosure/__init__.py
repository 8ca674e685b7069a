"""E-discovery with minimal disclosure, and private learning, on secret shares.

Matters are here. See also `shares`, `rados`, `tables`, `reference` and `experiments`.
"""

# ruff: noqa: E402

import importlib.metadata
import importlib.util
from pathlib import Path


def _require_own_packages() -> None:
    for name in ("launch", "mpc", "plaintext_ref", "protocol"):
        found = getattr(importlib.util.find_spec(name), "origin", None)
        if not found or Path(found).parent != Path(__file__).parents[1] / name:
            raise ImportError(
                f"minimal_disclosure has a package called {name}, and {found or 'another'} hides "
                "it. Rename that, or keep it in a package of your own"
            )


_require_own_packages()

from launch.api import discover, run, run_documents, run_producers
from launch.engine import Cost, Parties
from launch.experiments.analysis import CounterExample, SafeRegion, iia_counter_example
from launch.matter.strategies import Strategies
from launch.net.simulated import Distance
from launch.policy import AuditPolicy, RecallPolicy
from launch.production.verify import verify
from launch.result import DiscoveryResult, Result
from minimal_disclosure import rados, reference, shares, tables
from protocol.documents.collection import load_collection
from protocol.documents.extraction import extract
from protocol.documents.labels import read_labels
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.errors import BadInput, DisclosureError, PeerFault, Undecided
from protocol.policies.strict import Strict
from protocol.sealing import Document

__version__ = importlib.metadata.version("minimal-disclosure")
__all__ = [
    "AuditPolicy",
    "BadInput",
    "Cost",
    "CounterExample",
    "DisclosureError",
    "DiscoveryResult",
    "Distance",
    "Document",
    "Parties",
    "PeerFault",
    "PrivilegeClaim",
    "RecallPolicy",
    "Result",
    "SafeRegion",
    "Strategies",
    "Strict",
    "Undecided",
    "discover",
    "extract",
    "iia_counter_example",
    "load_collection",
    "rados",
    "read_labels",
    "reference",
    "run",
    "run_documents",
    "run_producers",
    "shares",
    "tables",
    "verify",
]
