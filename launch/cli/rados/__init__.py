"""`disclose rados`."""

import typer

from launch.cli.options import with_groups
from launch.cli.rados import evaluating as studying
from launch.cli.rados import hosting, making

app = typer.Typer(
    help="Learn one linear classifier from several owners' data, through sums of examples.",
    no_args_is_help=True,
)
for command in (making.craft, making.train, making.predict, studying.evaluate, studying.attack):
    app.command()(with_groups(command))
for role in (hosting.study, hosting.party, hosting.contribute, hosting.receive, hosting.spent):
    app.command(rich_help_panel="Among separate organisations")(with_groups(role))
