"""`agui-check client -- COMMAND...`"""

from typing import Any

import click

from agui_check.base.errors import CheckError
from agui_check.cli import params as shared
from agui_check.cli.console import emit
from agui_check.cli.launching import TakesCommand, show_output
from agui_check.cli.listening import Recording
from agui_check.cli.output import Output
from agui_check.cli.progress import ProgressBar
from agui_check.client_suite.suite import Suite, UnusableClientError, select
from agui_check.report import json


@click.command(cls=TakesCommand)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
@click.option("--list", "list_only", is_flag=True, help="List the scenarios, and run nothing.")
@click.option("--only", multiple=True, metavar="A,B", help="Run just these scenarios.")
@click.option("--skip", multiple=True, metavar="A,B", help="Leave these scenarios out.")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many scenarios run at once.  [default: the cores plus 1, at most 8]",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="The deadline for one scenario.  [default: 30 for plain, then 10 + 3 x its time]",
)
@shared.record_option
@shared.rule_options
@shared.output_options
def client(command: tuple[str, ...], **params: Any) -> int:
    """Run the conformance suite against a client.

    COMMAND runs once for each scenario, with a backend's URL as its last argument. It opens one
    thread with the client, and twice it sends a message and waits for the run to end. It answers
    calls of the tool agui_check_echo with their arguments, and resumes each interrupt with
    {"approved": true}. After each run it may print a line such as {"outcome": "success"}, or
    interrupt, cancelled, error or rejected.
    """
    plans = select(shared.comma_list(params["only"]), shared.comma_list(params["skip"]))
    if params["list_only"]:
        listed = [{"name": p.name, "summary": p.summary, "rule": p.rule.id} for p in plans]
        rows = (f"{plan.name:<27}{plan.rule.id}  {plan.summary}\n" for plan in plans)
        emit(json.dumps(listed) if params["json"] else "".join(rows))
        return 0
    if not command:
        raise click.UsageError("name the command that runs the client, after `--`")
    call = shared.Invocation(params)
    output = Output(call, errors_conform=True)
    suite = Suite(
        command,
        call.options,
        timeout=params["timeout"],
        jobs=params["jobs"],
        listener=Recording(output),
    )
    try:
        with output, ProgressBar(len(plans), at_once=True) as bar:
            report = suite.run(plans, lambda plan: bar.advance(plan in plans, plan.name))
        output.add(report)
    except CheckError as error:
        output.add_failure(suite.target, error)
        show_output(error.last_lines if isinstance(error, UnusableClientError) else [])
    return output.close()
