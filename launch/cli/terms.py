"""The flags of the policies, which derive from their fields, and the choice of a policy."""

import inspect
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import msgspec
from typer import Option

from launch.cli.options import Flags
from launch.policy import policy_named
from protocol.errors import BadInput
from protocol.policies import POLICIES
from protocol.policies.policy import Flag, Policy

POLICY_NAMES = ", ".join(POLICIES)


class _Term(NamedTuple):
    policy: str
    name: str
    type: Any
    default: object
    """`msgspec.NODEFAULT` if it must be given."""
    flag: Flag


def term_flags(*policies: str, without: Container[str] = ()) -> Flags:
    """A flag for each term of these policies, or of all. Terms of one name share their flag."""
    policies = policies or tuple(POLICIES)
    by_name: dict[str, list[_Term]] = {}
    for term in _terms_of(policies):
        if term.name not in without:
            by_name.setdefault(term.name, []).append(term)
    return Flags([_parameter(terms, len(policies)) for terms in by_name.values()])


def usual_policy(given: Mapping[str, object], of_documents: bool, of_a_table: str) -> str:
    """The name of the policy to use if none is named. `of_a_table` is the usual one for numbers."""
    if "recall" in given or "in_camera" in given:
        return "recall"
    if not of_documents:
        return of_a_table
    return "audit" if "depth" in given or "sample" in given else "recall"


def policy_taking(name: str, given: Iterable[str]) -> type[Policy]:
    """The named policy. Raises BadInput if there is none, or a `given` flag is another's."""
    policy = policy_named(name)
    for option in given:
        takers = [term.policy for term in _terms_of(POLICIES) if term.name == option]
        if name not in takers and option != "seed":  # where nothing is drawn, it does no harm
            raise BadInput(f"{_flag_of(option)} would need --policy {' or '.join(takers)}")
    return policy


def _terms_of(policies: Iterable[str]) -> Iterator[_Term]:
    for policy in policies:
        for field in msgspec.structs.fields(POLICIES[policy]):
            if get_origin(field.type) is Annotated:
                kind, *notes = get_args(field.type)
                factory = field.default_factory
                default = field.default if factory is msgspec.NODEFAULT else factory()
                for flag in (note for note in notes if isinstance(note, Flag)):
                    yield _Term(policy, field.name, kind, default, flag)


def _parameter(terms: list[_Term], policies: int) -> inspect.Parameter:
    """One flag for terms of one name. Its own default is None, so each policy applies its own."""
    name, kind, default, flag = terms[0][1:]
    is_common = len(terms) == policies
    takers: dict[str, list[str]] = {}
    for term in terms:
        is_stated = term.default not in (None, False, msgspec.NODEFAULT)
        words = f"{term.flag.help} By default, {term.default}." if is_stated else term.flag.help
        takers.setdefault(words, []).append(term.policy)
    help = " ".join(
        words if is_common and len(takers) == 1 else f"({', '.join(names)}) {words}"
        for words, names in takers.items()
    )
    spelling = _flag_of(name)
    if kind is bool and default is not False:
        spelling += f"/{_flag_of(f'no_{name}')}"
    is_required = is_common and all(term.default is msgspec.NODEFAULT for term in terms)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if is_required else None,
        annotation=Annotated[kind | None, Option(spelling, metavar=flag.metavar, help=help)],
    )


def _flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
