"""`clais models`"""

from typing import Annotated

import typer

from app.cli.console import open_service, open_store, print_table, progress_bars, utc

commands = typer.Typer()


@commands.callback(invoke_without_command=True)
def list_models(context: typer.Context) -> None:
    """List the trained models, or change which is live."""
    from app.store import models

    if not context.invoked_subcommand:
        with open_store() as store, store.reading() as connection:
            found = models.every(connection)
        rows = [
            (m.id, utc(m.created_s), f"{m.size_bytes / 1e6:.1f}", "live" if m.live else "") for m in found
        ]
        print_table(("id", "trained", "MB", ""), rows)


@commands.command()
def rollback(
    to: Annotated[
        str, typer.Argument(help="A model's id, or a kind for the one trained before the live one.")
    ],
) -> None:
    """Put another model live: `clais models rollback encoder`."""
    with open_service() as service, progress_bars() as progress:
        model_id = service.roll_back(to, progress)
    typer.echo(f"{model_id} is live")


@commands.command()
def delete(model_id: str) -> None:
    """Delete a model that is not live."""
    from app.store import models

    with open_store() as store, store.writing() as write:
        models.remove(write, model_id)
