"""`disclose rados`."""

import typer

from launch.cli.options import with_groups
from launch.cli.rados import commands, hosting

app = typer.Typer(
    help="Learn one linear classifier from several owners' data, through sums of examples.",
    no_args_is_help=True,
)
for command in (
    commands.craft,
    commands.train,
    commands.predict,
    commands.evaluate,
    commands.attack,
):
    app.command()(with_groups(command))
for role in (hosting.study, hosting.party, hosting.contribute, hosting.receive, hosting.spent):
    app.command(rich_help_panel="Among separate organisations")(with_groups(role))
