"""Options that several subcommands take."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from launch import engine as engines
from protocol.errors import BadInput

if TYPE_CHECKING:
    from launch.matter.agreement import Caption
    from protocol.documents.scope import Scope

Data = Annotated[
    Path,
    Argument(help="A table, a mailbox, or a folder or archive of documents.", show_default=False),
]
Sources = Annotated[
    list[Path],
    Argument(
        help="A table, mailbox, folder or archive. Or several, each as CUSTODIAN=PATH.",
        show_default=False,
    ),
]
Positive = Annotated[
    str | None,
    Option(metavar="VALUE", help="The label that means responsive, if not 1, yes or the like."),
]
Id = Annotated[
    str | None, Option("--id", metavar="COL", help="The column of ids. By default, row numbers.")
]
Truth = Annotated[
    str | None,
    Option(metavar="COL", help="What the requester and the court find. By default, the labels."),
]
NoHeader = Annotated[bool, Option("--no-header", help="Name the columns 1, 2, 3 and so on.")]
Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The decimal mark, where the file leaves it open.")
]
Kernel = Annotated[
    str, Option(metavar="linear|poly:DEGREE|rbf:GAMMA", help="A public map of the features.")
]
Engine = Annotated[
    Literal["mpc", "plaintext"], Option(help="Parties on secret shares, or one trusted party.")
]
Preprocessing = Annotated[
    Literal["auto", "ot"],
    Option(
        help="With ot, three parties use oblivious transfer too: two may collude, but none deviate."
    ),
]
Security = Annotated[
    Literal["active", "passive"] | None,
    Option(help="Catch a party that deviates, or trust all. By default active, for three parties."),
]
Deadline = Annotated[
    float, Option(metavar="SECONDS", help="How long a process may be silent before the rest stop.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder for what the requester received.")
]
Home = Annotated[
    Path, Option(metavar="DIR", help="This role's own folder, with its key and its state.")
]
MatterFile = Annotated[Path, Argument(metavar="MATTER", help="The agreed matter file.")]
Listen = Annotated[
    str | None,
    Option(metavar="HOST[:PORT]", help="A party: where to listen, if not on its public address."),
]
Bates = Annotated[
    str | None, Option(metavar="PREFIX", help="Of the Bates numbers. By default, DOC.")
]
BatesStart = Annotated[int | None, Option(metavar="N", help="The first Bates number.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a summary.")]
Seed = Annotated[
    int | None, Option(metavar="S", help="Repeat a sample. It fixes no mask and no key.")
]
Solver = Annotated[
    Literal["certified", "oblivious"] | None,
    Option(help="Strict: the producer solves, or the parties do. Several need oblivious."),
]
ForfeitAll = Annotated[
    bool,
    Option(
        "--forfeit-all", help="Inseparable labels disclose everything. By default they stop it."
    ),
]
Privileged = Annotated[
    str | None,
    Option(metavar="COL", help="The column that marks privileged documents. It covers copies."),
]
Cap = Annotated[
    int | None, Option(metavar="N", help="Stop before the requester is shown more documents.")
]
Recall = Annotated[
    float | None, Option(metavar="R", help="The recall to prove, as a fraction. By default, 0.8.")
]
Confidence = Annotated[float, Option(metavar="C", help="Of the bound on recall.")]
InCamera = Annotated[
    bool, Option("--in-camera", help="Recall: the court checks, and passes on what is responsive.")
]
Depth = Annotated[
    float | None,
    Option(
        metavar="FRACTION", help="Audit: the most negatives that a ranking shows. By default, 0.05."
    ),
]
Check = Annotated[
    Literal["canonical", "agreement"],
    Option(help="Admit only the maximum-margin classifier, or any that fits the labels."),
]


@dataclass(frozen=True)
class Source:
    """How to read the producer's files."""

    label: Annotated[
        str | None, Option(metavar="COL", help="The column with the producer's labels.")
    ] = None
    positive: Positive = None
    id_column: Id = None
    truth: Truth = None
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A table, keyed by id, with those columns.")
    ] = None
    text: Annotated[
        list[str] | None, Option(metavar="COL", help="A column of text. Repeatable.")
    ] = None
    no_header: NoHeader = False
    decimal: Decimal = None
    kernel: Kernel = "linear"
    dimensions: Annotated[
        int | None, Option(metavar="N", help="A text's features: 64 for strict, otherwise 256.")
    ] = None
    model: Annotated[
        str | None, Option(metavar="NAME", help="A sentence-transformers model, or its folder.")
    ] = None
    featuriser: Annotated[
        Path | None, Option(metavar="FILE", help="A saved featuriser, in place of fitting one.")
    ] = None
    notices: Annotated[
        Path | None, Option(metavar="FILE", help="A new CSV file of every oddity met in reading.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of tables that are not UTF-8, such as cp1251.")
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that is no feature. Repeatable.")
    ] = None
    cache: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where extracted text is kept. By default, your cache folder."),
    ] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Keep no extracted text.")] = False
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler. Its workers see the data.")
    ] = None
    basis: Annotated[
        str | None, Option(metavar="COL", help="For the log: the basis of each claim of privilege.")
    ] = None
    description: Annotated[
        str | None, Option(metavar="COL", help="For the log: what each privileged document is.")
    ] = None
    after: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="An earlier production, or your folder for it. Repeatable."),
    ] = None


@dataclass(frozen=True)
class Captioning:
    """What heads the reports and the load files."""

    name: Annotated[str, Option(metavar="TEXT", help="The matter's, for the reports.")] = ""
    legend: Annotated[
        str, Option(metavar="TEXT", help="Of confidentiality, for the reports and load files.")
    ] = ""

    def caption(self, after: Sequence[Path] | None) -> "Caption":
        from launch.matter.agreement import Caption
        from launch.production.earlier import earlier_of

        return Caption(self.name, date.today().isoformat(), self.legend, earlier_of(after or ()))


@dataclass(frozen=True)
class Scoping:
    """Which documents the matter is about."""

    dates: Annotated[
        list[str] | None,
        Option(metavar="FIRST..LAST", help="Scope: mail of these days, as YYYY-MM-DD. Repeatable."),
    ] = None
    custodian: Annotated[
        list[str] | None, Option(metavar="NAME", help="Scope: this custodian's. Repeatable.")
    ] = None
    term: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="Scope: with this phrase. * is any ending. Repeatable."),
    ] = None

    @property
    def scope(self) -> "Scope | None":
        from protocol.documents.scope import Scope

        dates = tuple(map(_days, self.dates or ()))
        return Scope(dates, tuple(self.custodian or ()), tuple(self.term or ())) or None


def _days(text: str) -> tuple[date, date]:
    try:
        first, last = text.split("..")
        return date.fromisoformat(first or "0001-01-01"), date.fromisoformat(last or "9999-12-31")
    except ValueError:
        raise BadInput(
            f"--dates takes a range such as 2001-01-01..2001-06-30, not {text!r}"
        ) from None


@dataclass(frozen=True)
class Auditing:
    """The terms of the policies that bound recall."""

    request: Annotated[
        str | None, Option(metavar="TEXT", help="The request, as a first positive.")
    ] = None
    depth: Depth = None
    sample: Annotated[
        int | None, Option(metavar="N", help="Audit: the final sample. By default 10%, up to 400.")
    ] = None
    confidence: Confidence = 0.95
    recall: Recall = None
    in_camera: InCamera = False

    @property
    def given(self) -> dict[str, object]:
        return {
            name: value for name, value in vars(self).items() if value != getattr(Auditing, name)
        }

    def policy(self, of_documents: bool, of_a_table: str) -> str:
        """The one to use if none is named."""
        if self.recall is not None or self.in_camera:
            return "recall"
        if not of_documents:
            return of_a_table
        return "recall" if self.depth is None and self.sample is None else "audit"


@dataclass(frozen=True)
class CommitteeOptions:
    """The committee, for a command that also has --engine."""

    parties: Annotated[int, Option(metavar="N", help="How many, from 2 to 5.")] = 3
    preprocessing: Preprocessing = "auto"
    security: Security = None
    deviate: Annotated[
        str | None, Option(metavar="PARTY:N", help="An experiment: it flips a bit in message N.")
    ] = None

    def given(self, engine: Literal["mpc", "plaintext"]) -> engines.Engine:
        if self.deviate is not None and not re.fullmatch("[0-9]{1,9}:[0-9]{1,9}", self.deviate):
            raise BadInput(f"--deviate takes PARTY:N, such as 2:40, not {self.deviate!r}")
        party, _, number = (self.deviate or "").partition(":")
        deviate = (int(party), int(number)) if party else None
        committee = engines.Parties(self.parties, self.preprocessing, None, self.security, deviate)
        if engine == "plaintext" and (self.security or committee != engines.Parties()):
            raise BadInput(
                "--parties, --preprocessing, --security and --deviate are for --engine mpc"
            )
        return committee if engine == "mpc" else engine


@dataclass(frozen=True)
class Playing(CommitteeOptions):
    engine: Engine = "mpc"
    deadline: Deadline = 60
    out: Out = None
    json: Json = False
    bates: Bates = None
    bates_start: BatesStart = None


def require_terms(policy: str, given: dict[str, object]) -> None:
    """Refuse an option that is given, and that only another policy has a term for."""
    from protocol.policies import POLICIES

    for option, value in given.items():
        takers = [name for name, kind in POLICIES.items() if option in kind.__struct_fields__]
        if value is not None and policy in POLICIES and policy not in takers:
            flag = f"--{option.replace('_', '-')}"
            raise BadInput(f"{flag} would need --policy {' or '.join(takers)}")


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        one.name: one.annotation for one in own if is_dataclass(one.annotation)
    }

    @wraps(command)
    def gather(**given: object) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for one in own
        for member in (
            inspect.signature(one.annotation).parameters.values() if one.name in groups else [one]
        )
    ]
    vars(gather)["__signature__"] = inspect.Signature(flat)
    gather.__annotations__ = {one.name: one.annotation for one in flat}
    return gather
