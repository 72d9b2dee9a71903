"""Lists the commands, and turns errors into sentences."""

import atexit
import gc
import logging
import signal
import sys

import typer

from dq_assets.cli import certify, check, demo, health, incidents, monitors, run, serve, setup, suggest, worker
from dq_assets.cli.output import warn
from dq_assets.model.errors import DqError

app = typer.Typer(
    help="Checks PostgreSQL tables against a spreadsheet of rules, and follows each problem to its fix.",
    no_args_is_help=True,
    add_completion=False,
    # Rich's tracebacks can print local variables, and secrets with them.
    pretty_exceptions_enable=False,
)
app.command()(check.check)
app.command()(run.run)
app.command()(serve.up)
app.add_typer(incidents.app, name="incidents")
app.command()(check.rows)
app.command()(suggest.suggest)
app.command()(certify.certify)
app.command()(run.weekly)
app.command()(health.health)
app.add_typer(monitors.app, name="monitors")
app.command()(setup.setup)
app.command()(setup.doctor)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(demo.demo)


def main() -> None:
    # Searching the libraries' objects for garbage, as they are imported and again at exit, takes a sixth of the time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # So that being stopped or hung up on cleans up as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The clients log what we already report in a sentence, sometimes with a whole reply in it.
    logging.getLogger().addHandler(logging.NullHandler())
    try:
        app(prog_name="dq")
    except DqError as error:
        warn(str(error))
        sys.exit(2)
