"""`clais serve`"""

from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[
        str, typer.Option(help="Address to listen on. Any but loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes; one for each core serves the most.")] = 1,
    first_key: Annotated[
        bool, typer.Option(help="Beyond loopback, make and print a key if the store never had one.")
    ] = True,
) -> None:
    """Serve the HTTP API."""
    from app.api.server import run

    run(host, port, workers, first_key=first_key)
