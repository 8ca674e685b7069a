"""Keeps the import paths of the first release working. It is the only place that knows them.

It lives in the lowest package, which the others import. An old path gives a module with the
names of those that replaced it. An old name is looked up only when it is asked for.
"""

import csv
import importlib
import io
import sys
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType, SimpleNamespace
from typing import Any

# By old and new package: the modules that moved, as `old=new` if the name changed too.
_MODULES = {
    ("launch", "launch"): "cost=result receipt=result output=production.writing play=matter.play",
    ("launch", "launch.local"): "discovery=rehearsed_discovery rehearsal=inputs",
    ("launch", "launch.reporting"): "plan report summary verdict=summary",
    ("launch", "protocol.policies"): "assurance=audit",
    ("launch.bench", "launch.bench"): "discovery=classifying two_parties=comparisons",
    ("launch.cli", "launch.cli"): "attending=roles groups=options rados.studying=rados.evaluating",
    ("launch.experiments", "launch.experiments"): "catalogue=sweeps manifest=folder",
    ("launch.local", "launch.local"): "casting=rehearsal nursery=fork_server warm=fork_server",
    ("launch.matter", "launch.hosts"): "keys status members=keys office=host people=clients",
    ("launch.net", "launch.net"): "door=acceptor",
    ("launch.production", "launch"): "spreadsheet=files",
    ("launch.production", "launch.production"): (
        "bates=numbering contents=verify index=load_files listings=files seals=manifest"
    ),
    ("launch.rados", "launch.local"): "parts=pooling_parts",
    ("launch.review", "launch.review"): "display=reading guards=server routes=server",
    ("mpc", "mpc"): "classify=checks metering=peers opening=party spans=ring",
    ("mpc", "mpc.circuits"): "bitslice compare fixed_point ranking selection verifier",
    ("mpc", "mpc.engines"): "crypten_adapter=beaver crypten_import=beaver transfers",
    ("mpc.transfers", "mpc.engines.transfers"): "base extension pairs preprocessing",
    ("protocol", "protocol.clients"): "court producer reader requester",
    ("protocol", "protocol.features"): "corpus",
    ("protocol", "protocol.messaging"): "conversation memory privilege record wire",
    ("protocol", "protocol.policies"): (
        "audit deposit discovery proceedings strict oblivious_cost=strict"
    ),
    ("protocol", "protocol.solving"): "cone exact_nnls extreme_rays max_margin solver=certificates",
    ("protocol", "protocol.trent"): "committee oblivious trusted",
    ("protocol.documents", "protocol.documents"): "files=extracted keys=labels records=collection",
    ("protocol.documents", "protocol.documents.version1"): (
        "charsets docx html mail pdf headers=mail"
    ),
    ("protocol.documents", "protocol.tables"): "concordance json_lines workbook",
    ("protocol.features", "protocol.features"): ("fitting=corpus maps=table terms=text"),
    ("protocol.rados", "protocol.rados"): "messages=terms",
    ("protocol.tables", "protocol.tables"): (
        "attribute=column bounds=features categories=features classes=labelled records=layout"
    ),
}
MOVED = {
    f"{old}.{name.split('=')[0]}": f"{new}.{name.split('=')[-1]}"
    for (old, new), names in _MODULES.items()
    for name in names.split()
} | {  # those that were split
    "mpc.preprocessing": "mpc.engines.trio mpc.engines.additive",
    "protocol.messages": "protocol.messaging.messages protocol.policies.audit "
    "protocol.policies.discovery launch.local.samples",
    "protocol.sampling": "protocol.policies.proceedings launch.local.samples",
    "protocol.terms": "protocol.policies protocol.policies.strict protocol.policies.discovery",
}


def _to_utf8(data: bytes, file: str) -> bytes:
    return resolve_name("protocol.tables.decoding:decoded")(data, file)[0]


def _arff_as_csv(text: bytes, file: str) -> tuple[list, bytes]:
    attributes, rows = resolve_name("protocol.tables.arff:arff_rows")(text, file)
    written, at = io.StringIO(), 1
    for line, cells in rows:
        written.write("\n" * (line - at))  # so that each row stays on its line
        csv.writer(written, lineterminator="").writerow(cells)
        at = line
    return attributes, written.getvalue().encode()


def _json_table(data: bytes, file: str, text: Collection[str]) -> Any:
    reader = resolve_name("protocol.tables.reader")
    return reader.Table(file, reader.json_columns(data, file, text, "."), separator=",")


def _table_of_rows(
    rows: Iterator, name: str, *, header: bool = True, expect: Collection[str] = ()
) -> Any:
    table = resolve_name("protocol.tables.reader:_table")(rows, name, header, expect, None, False)
    table._separator = ","  # the decimal mark is found as in a CSV file
    return table


def _positions(keys: object, documents: list, *, are_files: bool) -> list[int]:
    labels = resolve_name("protocol.documents.labels")
    table = None if are_files else True
    held = SimpleNamespace(documents=documents, table=table, identities=(), readings=())
    return labels._one_each(labels._Finder(held).keys(keys), documents)


def _without_charset(kind: str, data: bytes, reading: object) -> str:
    return resolve_name("protocol.documents.version1:KINDS")[kind].read(data, None, reading)


def _upheld_rows(log: bytes) -> list[int]:
    rulings = resolve_name("launch.production.files:rulings_in")(log)
    return sorted(row for row, upheld, _ in rulings if upheld)


def _default_audit_sample(documents: int) -> int:
    return resolve_name("protocol.policies:Audit").of({}, documents).sample


def _oblivious_size_problem(documents: int, dimensions: int) -> str | None:
    return resolve_name("protocol.policies:Strict")("oblivious").size_problem(documents, dimensions)


def _play(matter: object, terms: Any) -> Any:
    return terms.play(matter)


def _cast(
    producer: object,
    engine: object,
    deadline: float,
    terms: object = None,
    own_learner: bool = False,
    others: Sequence[object] = (),
) -> Any:
    inputs = SimpleNamespace(producers=lambda: [producer, *others], scope=None, caption=None)
    terms = terms or resolve_name("protocol.policies:Strict")()
    assign = resolve_name("launch.local.rehearsal:assign")
    return assign(inputs, terms, engine, deadline, own_learner)


RENAMED: dict[str, dict[str, object]] = {
    "launch.bench.corpora": {"Published": "PublicCollection"},
    "launch.cli.options": {"Seating": "CommitteeOptions"},
    "launch.local.casting": {"cast": _cast, "cast_parts": "assign_parts"},
    "launch.local.control": {"Casting": "Assignment"},
    "launch.local.nursery": {"Nursery": "ForkServer", "shared_nursery": "shared_fork_server"},
    "launch.local.parts": {"Stage": "RoleContext"},
    "launch.local.warm": {f"{who}_nursery": f"{who}_fork_server" for who in ("client", "party")},
    "launch.matter.office": {"Office": "Host"},
    "launch.net.door": {"Door": "Acceptor"},
    "launch.play": {"Seat": "RoleSetup"},
    "launch.production.contents": {
        "check_disclosed_set": "_check_disclosed_set",
        "check_documents": "_checked_documents",
        "check_nothing_slipped_in": "_check_nothing_slipped_in",
        "check_privilege_log": "_check_privilege_log",
        "check_review": "_check_review",
        "checked_featuriser": "_checked_featuriser",
    },
    "launch.production.index": {"CSV": "INDEX_CSV", "DAT": "INDEX_DAT"},
    "launch.production.listings": {"upheld_rows": _upheld_rows},
    "launch.rehearsal": {"Rehearsal": "MatterInputs"},
    "protocol.audit": {"audit_matter": _play},
    "protocol.discovery": {"discovery_matter": _play},
    "protocol.documents.docx": {"docx_text": partial(_without_charset, "docx")},
    "protocol.documents.headers": {
        "header": "_header",
        "header_text": "_header_text",
        "headers_of": "_headers_of",
    },
    "protocol.documents.json_lines": {"json_table": _json_table},
    "protocol.documents.keys": {"positions": _positions},
    "protocol.documents.pdf": {"pdf_text": partial(_without_charset, "pdf")},
    "protocol.documents.records": {"opening": "_opening"},
    "protocol.messages": {"Copies": "Chosen"},
    "protocol.oblivious_cost": {
        "estimate": "oblivious_estimate",
        "oblivious_size_problem": _oblivious_size_problem,
    },
    "protocol.strict": {"strict_matter": _play},
    "protocol.tables.arff": {"arff_as_csv": _arff_as_csv},
    "protocol.tables.decoding": {"to_utf8": _to_utf8},
    "protocol.tables.limits": {"MAX_TEXT_ROW_CHARACTERS": "MAX_ROW_CHARACTERS"},
    "protocol.tables.reader": {"table_of_rows": _table_of_rows},
    "protocol.terms": {
        "MAX_AUDIT_SAMPLE": "protocol.policies.audit:MAX_SAMPLE",
        "default_audit_sample": _default_audit_sample,
    },
    "protocol.trent": {name: f"protocol.trent.interface:{name}" for name in ("Finding", "Trent")},
}
"""By old module and name: the new name in that module, a `module:name`, or a stand-in."""


def _renamed(module: str, name: str) -> object:
    if (new := RENAMED.get(module, {}).get(name)) is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if not isinstance(new, str):
        return new
    return resolve_name(new if ":" in new else f"{module}:{new}")


class _Loader(SourceFileLoader):
    """For a module that is still there, but has lost a name."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_renamed, self.name)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        if name in MOVED:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path) if name in RENAMED else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for home in reversed(MOVED[module.__name__].split()):
            names = vars(importlib.import_module(home)).items()
            vars(module).update((name, value) for name, value in names if name[:2] != "__")
        for name in RENAMED.get(module.__name__, ()):
            vars(module).pop(name, None)  # the new home may use it with other arguments
        vars(module)["__getattr__"] = partial(_renamed, module.__name__)


sys.meta_path.insert(0, _Finder())
