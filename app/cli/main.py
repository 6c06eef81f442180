"""The `clais` command: a list of the subcommands, and one place where faults become messages."""

import atexit
import gc
import sys

import typer
from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError

from app.cli import (
    backup,
    demo,
    evaluate_anomaly,
    evaluate_forecast,
    evaluate_similarity,
    export,
    ingest,
    keys,
    listen,
    loads,
    models,
    predict,
    sample,
    serve,
    similar,
    status,
    train,
)
from app.cli.console import printable
from model.errors import UserError

cli = typer.Typer(
    help="Find similar voyages and forecast positions from AIS data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
evaluate = typer.Typer(help="Run the experiments on your own store.", no_args_is_help=True)
for module in (demo, ingest, listen, loads, train, serve, similar, predict, export, status):
    cli.add_typer(module.commands)
for module in (evaluate_similarity, evaluate_forecast, evaluate_anomaly):
    evaluate.add_typer(module.commands)
cli.add_typer(sample.commands)
cli.add_typer(backup.commands)
cli.add_typer(evaluate, name="evaluate")
cli.add_typer(models.commands, name="models")
cli.add_typer(keys.commands, name="keys")


def main() -> None:
    # Imports and ingests make millions of objects and few cycles. Collecting at the usual rate, and at exit,
    # takes a third of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        cli()
    except (UserError, OSError) as error:
        _fail(str(error))
    except ValidationError as error:
        prefix = "CLAIS_" if error.title == "Settings" else ""
        names = [(prefix + ".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()]
        sys.exit("\n".join(f"Error: {name.upper() if prefix else name}: {why}" for name, why in names))
    except DBAPIError as error:
        from app.store.engine import advice_on

        advice = advice_on(error) or "Check CLAIS_DATABASE_URL, and that the database is running."
        _fail(f"the database failed: {str(error.orig).strip()}\n{advice}")


def _fail(message: str) -> None:
    """A message may quote a file's name or contents."""
    sys.exit("Error: " + "\n".join(map(printable, message.expandtabs().split("\n"))))


if __name__ == "__main__":
    main()
