"""`agui-check rules` and `agui-check explain`."""

import click

from agui_check.cli.console import emit
from agui_check.cli.params import complete_rule
from agui_check.config.options import rule_named
from agui_check.report import catalog, json


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print them as JSON.")
def rules(*, as_json: bool) -> None:
    """List every rule with its severity in each edition."""
    emit(json.dumps(catalog.as_records()) if as_json else catalog.as_table())


@click.command()
@click.argument("rule_id", metavar="ID", shell_complete=complete_rule)
def explain(rule_id: str) -> None:
    """Say what a rule checks and why, with a bad and a good example."""
    emit(catalog.explanation(rule_named(rule_id)))
