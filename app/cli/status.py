"""`clais status`"""

import json
from typing import Annotated, get_args

import typer

from app.cli.console import open_store, print_table, utc

commands = typer.Typer()


@commands.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False) -> None:
    """Show what the store holds, and which models are live."""
    from sqlalchemy import distinct, func, select

    from app.store import keys, loads, models
    from app.store.cache import Files, folder_of
    from app.store.store import head
    from app.store.tables import fixes, trajectories

    with open_store() as store, store.reading() as connection:
        column = trajectories.c
        totals = (func.count(), func.count(distinct(column.vessel_id)), func.sum(column.point_count))
        count, vessels, points, first_s, last_s = connection.execute(
            select(*totals, func.min(column.start_s), func.max(column.end_s))
        ).one()
        is_current = Files.open(folder_of(store)).manifest.revision == head(connection)
        facts = {
            "database": str(store.engine.url.set(query={})),  # without its password
            "trajectories": count,
            "vessels": vessels,
            "points": points or 0,
            "fixes": int(
                connection.scalar(select(func.sum(fixes.c.fix_count)).where(fixes.c.kind == "fixes")) or 0
            ),
            "loads": len(loads.every(connection)),
            "preset": loads.preset(connection),
            "first_time": utc(first_s),
            "last_time": utc(last_s),
            **{kind: models.live_ids(connection).get(kind) for kind in get_args(models.KindName)},
            "snapshot": "current" if is_current else "catches up at the next search",
            "keys": sum(not key.revoked for key in keys.every(connection)),
        }
    if as_json:
        typer.echo(json.dumps(facts))
    else:
        print_table(
            ("clais", ""), [(name, "none" if value is None else value) for name, value in facts.items()]
        )
