"""`clais keys`"""

from typing import Annotated

import typer

from app.cli.console import open_store, print_table, utc

commands = typer.Typer(help="Add, list and revoke API keys.", no_args_is_help=True)


@commands.command()
def add(
    name: str, write: Annotated[bool, typer.Option("--write", help="Let it store and delete.")] = False
) -> None:
    """Make a key and print it, this once. From now on every request needs a key."""
    from app.store import keys

    with open_store() as store, store.writing() as writing:
        secret = keys.add(writing, name, can_write=write)
    typer.echo(secret)


@commands.command("list")
def list_keys() -> None:
    """Show the keys' names and rights."""
    from app.store import keys

    with open_store() as store, store.reading() as connection:
        found = keys.every(connection)
    rights = ["revoked" if key.revoked else "read-write" if key.can_write else "read-only" for key in found]
    rows = [(key.name, right, utc(key.created_s)) for key, right in zip(found, rights, strict=True)]
    print_table(("name", "rights", "created"), rows)


@commands.command()
def revoke(name: str) -> None:
    """Stop a key from working, on every server within a second."""
    from app.store import keys

    with open_store() as store, store.engine.connect() as connection:
        keys.revoke(connection, name)
