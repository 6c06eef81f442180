"""`clais status`"""

import json
from typing import Annotated, get_args

import typer

from app.cli.console import open_store, print_table, utc

commands = typer.Typer()


@commands.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False) -> None:
    """Show what the store holds, which models are live, and each feed's rate and lag."""
    from sqlalchemy import distinct, func, select

    from app.store import keys, loads, models, posted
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
        feeds = posted.every_feed(connection)
    if as_json:
        typer.echo(json.dumps(facts | {"feeds": [feed._asdict() for feed in feeds]}))
        return
    print_table(("clais", ""), [(name, "none" if value is None else value) for name, value in facts.items()])
    if feeds:
        typer.echo()
        print_table(
            ("feed", "positions a second", "lag", "silent for"),
            [(own.name, f"{own.rate_per_s:,.1f}", _span(own.lag_s), _span(own.silent_s)) for own in feeds],
        )


def _span(seconds: float | None) -> str:
    return "no position yet" if seconds is None else f"{seconds:,.0f} s"
