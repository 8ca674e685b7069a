"""Keeps the import paths of the first release working. It is the only place that knows them.

It lives in the lowest package, which the others import. An old path gives a module with the
names of those that replaced it.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_SAME_NAME = {
    ("mpc", "mpc.circuits"): "bitslice compare fixed_point ranking selection verifier",
    ("mpc.transfers", "mpc.engines.transfers"): "base extension pairs preprocessing",
    ("protocol", "protocol.messaging"): "conversation memory messages privilege record wire",
    ("protocol", "protocol.solving"): "cone exact_nnls extreme_rays max_margin",
    ("protocol", "protocol.trent"): "committee oblivious trusted",
    ("protocol", "protocol.clients"): "producer reader requester",
    ("protocol", "protocol.policies"): "audit deposit discovery proceedings strict",
    ("protocol.documents", "protocol.documents.version1"): "charsets docx html mail pdf",
    ("protocol.documents", "protocol.tables"): "concordance json_lines workbook",
    ("launch", "launch.reporting"): "plan report summary",
    ("launch.matter", "launch.hosts"): "keys status",
}
MOVED = {
    f"{old}.{name}": f"{new}.{name}"
    for (old, new), names in _SAME_NAME.items()
    for name in names.split()
} | {
    "mpc.classify": "mpc.checks",
    "mpc.metering": "mpc.peers",
    "mpc.opening": "mpc.party",
    "mpc.preprocessing": "mpc.engines.trio",
    "mpc.spans": "mpc.ring",
    "mpc.transfers": "mpc.engines.transfers",
    "protocol.corpus": "protocol.features.corpus",
    "protocol.court": "protocol.clients.reader",
    "protocol.least_squares": "protocol.policies.ranking",
    "protocol.rados.messages": "protocol.rados.terms",
    "protocol.sampling": "protocol.policies.proceedings",
    "protocol.solver": "protocol.solving.certificates",
    "protocol.terms": "protocol.policies protocol.policies.strict protocol.policies.discovery",
    "protocol.documents.files": "protocol.documents.extracted",
    "protocol.documents.headers": "protocol.documents.version1.mail",
    "protocol.tables.attribute": "protocol.tables.column",
    "protocol.documents.records": "protocol.documents.collection",
    "protocol.tables.bounds": "protocol.tables.features",
    "protocol.tables.classes": "protocol.tables.labelled",
    "launch.assurance": "protocol.policies.audit",
    "launch.experiments.catalogue": "launch.experiments.sweeps",
    "launch.cost": "launch.result",
    "launch.output": "launch.production.writing",
    "launch.play": "launch.matter.play",
    "launch.production.spreadsheet": "launch.files",
    "launch.rados.parts": "launch.local.pooling_parts",
    "launch.receipt": "launch.result",
    "launch.verdict": "launch.reporting.summary",
    "launch.experiments.manifest": "launch.experiments.folder",
    "launch.review.routes": "launch.review.server",
    "launch.review.guards": "launch.review.server",
    "launch.review.display": "launch.review.desk",
    "launch.production.bates": "launch.production.files",
    "launch.production.listings": "launch.production.files",
    "launch.production.index": "launch.production.files",
    "launch.production.seals": "launch.production.manifest",
    "launch.production.contents": "launch.production.verify",
    "protocol.tables.categories": "protocol.tables.features",
    "protocol.tables.records": "protocol.tables.layout",
    "protocol.documents.keys": "protocol.documents.labels",
    "protocol.features.fitting": "protocol.features.corpus",
    "protocol.features.maps": "protocol.features.table",
    "protocol.features.terms": "protocol.features.text",
    "protocol.features.embedding": "protocol.features.text",
}


class _Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for home in reversed(MOVED[module.__name__].split()):
            names = vars(importlib.import_module(home)).items()
            vars(module).update((name, value) for name, value in names if name[:2] != "__")


sys.meta_path.append(_Finder())
