"""The flags of the policies, which derive from their fields, and the choice of a policy.

The policies are slow to load, so they are imported only for a command that takes their flags.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, get_args, get_origin

from typer import Option

from protocol.errors import BadInput

if TYPE_CHECKING:
    from protocol.policies.policy import Flag, Policy

_HARMLESS = {"confidence": 0.95, "check": "canonical"}
"""A script may spell out these defaults, whatever its policy."""


class _Term(NamedTuple):
    policy: str
    name: str
    type: Any
    default: object
    """`Parameter.empty` if it must be given."""
    flag: "Flag"


@dataclass(frozen=True)
class TermFlags:
    """In the annotation of a command's parameter, which gets the given flags as a dict."""

    policies: Sequence[str] = ()
    """Whose terms become flags. By default every policy's, and then --policy is one too."""
    without: Container[str] = ()

    def parameters(self) -> list[Parameter]:
        """One for each flag. Terms of one name share theirs."""
        from protocol.policies import POLICIES

        policies = self.policies or list(POLICIES)
        by_name: dict[str, list[_Term]] = {}
        for term in _all_terms():
            if term.policy in policies and term.name not in self.without:
                by_name.setdefault(term.name, []).append(term)
        flags = [_parameter(terms, len(policies)) for terms in by_name.values()]
        if self.policies:
            return flags
        help = (
            f"One of {', '.join(policies)}. By default recall for documents. For numbers, `run` "
            "takes strict, and `matter` with a committee audit."
        )
        choice = Annotated[str | None, Option(metavar="NAME", help=help)]
        return [
            Parameter("policy", Parameter.KEYWORD_ONLY, default=None, annotation=choice),
            *flags,
        ]


def usual_policy(given: Mapping[str, object], of_documents: bool, of_a_table: str) -> str:
    """The name of the policy to use if none is named. `of_a_table` is the usual one for numbers."""
    if "outliers" in given:
        return "strict"
    if given.keys() & {"recall", "in_camera", "requests"}:
        return "recall"
    if not of_documents:
        return of_a_table
    return "audit" if "depth" in given or "sample" in given else "recall"


def policy_taking(given: Mapping[str, object], usual: str) -> "type[Policy]":
    """The policy that the flags name, or else the `usual` one.

    Raises BadInput if there is none such, or if it would ignore one of the terms.
    """
    from launch.policy import policy_named

    policy = policy_named(given.get("policy") or usual)
    for option, value in given.items():
        takers = [term.policy for term in _all_terms() if term.name == option]
        is_harmless = option in ("policy", "seed") or _HARMLESS.get(option) == value
        if policy.tag() not in takers and not is_harmless:
            raise BadInput(f"{_flag_of(option)} would need --policy {' or '.join(takers)}")
    return policy


def _all_terms() -> Iterator[_Term]:
    from msgspec import NODEFAULT, structs

    from protocol.policies import POLICIES
    from protocol.policies.policy import Flag

    for name, policy in POLICIES.items():
        for field in structs.fields(policy):
            if get_origin(field.type) is Annotated:
                kind, *notes = get_args(field.type)
                default = Parameter.empty if field.required else field.default
                if field.default_factory is not NODEFAULT:
                    default = field.default_factory()
                for flag in (note for note in notes if isinstance(note, Flag)):
                    yield _Term(name, field.name, flag.kind or kind, default, flag)


def _parameter(terms: list[_Term], policies: int) -> Parameter:
    """One flag for terms of one name. Its own default is None, so each policy applies its own."""
    first, is_common = terms[0], len(terms) == policies
    takers: dict[str, list[str]] = {}
    for term in terms:
        is_stated = term.default not in (None, False, Parameter.empty)
        words = f"{term.flag.help} By default, {term.default}." if is_stated else term.flag.help
        takers.setdefault(words, []).append(term.policy)
    help = " ".join(
        words if is_common and len(takers) == 1 else f"({', '.join(names)}) {words}"
        for words, names in takers.items()
    )
    spelling = _flag_of(first.name)
    if first.type is bool and first.default is not False:
        spelling += f"/{_flag_of(f'no_{first.name}')}"
    is_required = is_common and all(term.default is Parameter.empty for term in terms)
    option = Option(spelling, metavar=first.flag.metavar, help=help)
    return Parameter(
        first.name,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if is_required else None,
        annotation=Annotated[first.type | None, option],
    )


def _flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
