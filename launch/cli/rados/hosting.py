"""`disclose rados` among separate organisations. Run a role's command again to resume it."""

import math
import secrets
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from launch.cli import options
from launch.cli.rados.options import Crafting, NewFile, Reading, Rounds
from launch.cli.terminal import progress_display, say, say_json, warn
from launch.engine import Parties
from protocol.errors import BadInput

_Study = Annotated[Path, Argument(metavar="STUDY", help="The file from `disclose rados study`.")]


def study(
    owner: Annotated[
        list[str], Option(metavar="CERT:ROWS", help="Once for each, with her number of examples.")
    ],
    receiver: Annotated[Path, Option(metavar="CERT", help="Who gets the result.")],
    party: Annotated[list[str], Option(metavar="CERT@HOST:PORT", help="Once for each party.")],
    crafting: Crafting,
    rounds: Rounds = None,
    craft: Annotated[bool, Option("--craft", help="He gets rados, in place of a model.")] = False,
    preprocessing: options.Preprocessing = "auto",
    security: options.Security = None,
    deadline: options.Deadline = 60,
    out: NewFile = Path("study.toml"),
) -> None:
    """Write the one file that owners, parties and a receiver agree on."""
    from launch.cli.rados.inputs import read_bounds
    from launch.files import write_new_file
    from launch.hosts.keys import client_member, party_member
    from launch.rados.recipe import Made, mechanism_for
    from launch.rados.study import FORMAT, Design, Study
    from launch.reporting.summary import security_line
    from protocol import roles
    from protocol.rados.terms import RECEIVER

    if not crafting.bounds or crafting.sensitive:
        raise BadInput("a study needs --bounds, since nobody sees all the data, and no --sensitive")
    owners = [one.rpartition(":")[::2] for one in owner]
    if not all(path and rows.isdecimal() and len(rows) < 10 for path, rows in owners):
        raise BadInput("an owner is CERT:ROWS, such as clinic.crt:5000")
    bounds = tuple((name, *pair) for name, pair in read_bounds(crafting.bounds).items())
    given = {
        name: one for name, one in vars(crafting).items() if name not in ("bounds", "sensitive")
    }
    rows = tuple(int(count) for _, count in owners)
    made: Made = "rados" if craft else "model"
    given["mechanism"] = mechanism_for(made, crafting.mechanism, crafting.epsilon)
    design = Design(secrets.token_hex(16), rows, bounds, made, rounds=rounds, **given)
    members = (
        *(client_member(f"owner {at}", Path(one)) for at, (one, _) in enumerate(owners, 1)),
        client_member(RECEIVER, receiver),
        *map(party_member, roles.committee(len(party)), party),
    )
    committee = Parties(len(party), preprocessing, security=security)
    is_active = committee.security == "active"
    agreed = Study(
        FORMAT,
        float(deadline),
        design,
        members,
        committee.colluders,
        "active" if is_active else None,
    )
    agreed.require_sound()
    agreed.require_real()
    write_new_file(out, agreed.to_toml())
    say(f"Privacy: {design.plan.privacy}\n{security_line(committee.security)}")
    say(f"Wrote {out}. Each role should read it, and compare this digest:\n{agreed.digest}")


def party(study: _Study, home: options.Home = Path(), listen: options.Listen = None) -> None:
    """Serve as one party of a study's committee."""
    from launch.rados import hosts

    with (
        hosts.joining(study, home, "party", warn, listen) as (agreed, host),
        progress_display() as progress,
    ):
        import torch

        agreed.roster.engine.load()  # now, since no heartbeat goes out during an import
        torch.set_num_threads(1)
        hosts.curate(agreed, host, progress)
    say("The study has ended.")


def contribute(
    study: _Study,
    data: options.Data,
    reading: Reading,
    budget: Annotated[
        float | None, Option(metavar="EPSILON", help="The most to spend in all. It is remembered.")
    ] = None,
    not_private: Annotated[
        bool, Option("--not-private", help="Join a study that has no mechanism.")
    ] = False,
    home: options.Home = Path(),
) -> None:
    """Take part in a study as an owner. Only shares of sums leave this machine."""
    from launch.cli.rados.inputs import read_labels, read_table
    from launch.rados import hosts
    from launch.rados.ledger import Ledger
    from launch.reporting.summary import security_line
    from protocol import tables
    from protocol.features.corpus import checked_values

    with (
        hosts.joining(study, home, "owner", warn) as (agreed, host),
        progress_display() as progress,
    ):
        plan, ledger = agreed.design.plan, Ledger(home)
        if plan.privacy.epsilon is None and not not_private:
            raise BadInput("this study has no privacy mechanism; see --not-private")
        if budget is not None:
            ledger.set_budget(budget)
        table, names = read_table(data, reading, fixed=True), list(plan.scaling.columns)
        excluded = [reading.label, reading.id_column, *(reading.ignore or ())]
        tables.check_declared([table], names, excluded, str(study))
        values = checked_values(tables.feature_values(table, names))
        edges = plan.scaling.edges(values, read_labels(table, reading))
        warn(f"Privacy: {plan.privacy}\n{security_line(agreed.security)}")
        hosts.contribute(agreed, host, edges, ledger, progress)
    spent(home)


def receive(study: _Study, out: NewFile, home: options.Home = Path()) -> None:
    """Take part in a study as its receiver, and save the result."""
    from launch.files import require_new
    from launch.rados import hosts

    require_new(out)
    with (
        hosts.joining(study, home, "receiver", warn) as (agreed, host),
        progress_display() as progress,
    ):
        (made := hosts.receive(agreed, host, progress)).save(out)
    say(f"Saved {out}, from {made.examples:,} examples.\nPrivacy: {made.privacy}")


def spent(home: options.Home = Path(), json: options.Json = False) -> None:
    """List an owner's studies, and the privacy that they have spent together."""
    import msgspec

    from launch.hosts.keys import KEY_FILE
    from launch.rados.ledger import Ledger, total
    from launch.rados.stored import guarantee

    if not (home / KEY_FILE).exists():
        raise BadInput(f"{home}: it is no owner's folder; name hers with --home")
    entries = (ledger := Ledger(home)).entries()
    epsilon, delta = total(entries)
    if json:
        found = {"epsilon": None if epsilon == math.inf else epsilon, "delta": delta}
        say_json(
            {"format": 1, **found, "budget": ledger.budget, "studies": msgspec.to_builtins(entries)}
        )
        return
    for one in entries:
        cost = f"epsilon {one.epsilon:g}, delta {one.delta:g}" if one.epsilon else "NOT PRIVATE"
        say(f"{one.date}  {one.study[:12]}  {one.rows:,} examples, {one.mechanism}, {cost}")
    together = "NO PRIVACY IS LEFT" if epsilon == math.inf else guarantee(epsilon, delta)
    say(
        f"Spent in all: {together}"
        + (f"; the budget is {ledger.budget:g}" if ledger.budget else "")
    )
