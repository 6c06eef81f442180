"""`clais listen`"""

import logging
import re
import signal
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from app.cli.console import open_service, print_lines
from app.feeds import FEED_NAME, FEED_NAME_RULE

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

commands = typer.Typer()


def _feed_name(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(FEED_NAME, name):
        raise typer.BadParameter(f"use {FEED_NAME_RULE}")
    return name


def _box(text: str) -> tuple[float, float, float, float]:
    try:
        west, south, east, north = map(float, text.split(","))
        if abs(west) <= 180 and abs(east) <= 180 and -90 <= south < north <= 90:
            return west, south, east, north
    except ValueError:
        pass
    raise typer.BadParameter("write it as west,south,east,north, in degrees", param_hint="--box")


@commands.command()
def listen(
    source: Annotated[
        str,
        Argument(
            help="tcp://HOST:PORT, udp://:PORT or - (standard input) for NMEA; wss://... for aisstream."
        ),
    ],
    feed: Annotated[
        str | None, Option(callback=_feed_name, help="The feed's name.", show_default="its address")
    ] = None,
    box: Annotated[
        list[str] | None,
        Option(metavar="W,S,E,N", help="Waters to ask aisstream for. Repeatable.", show_default="the world"),
    ] = None,
    silence_s: Annotated[
        float, Option(min=0.1, max=86_400, help="After this long a silence, warn and connect again.")
    ] = 240,  # a moored ship reports every 3 minutes
) -> None:
    """Follow a live feed into the store, until it ends or is interrupted."""
    from app.feeds.connections import FeedSource
    from app.feeds.listening import Listener
    from app.settings import Settings

    secret = Settings().aisstream_key
    key = secret.get_secret_value().strip() if secret else ""
    origin = FeedSource.parse(source, key=key, boxes=[_box(text) for text in box or ()])
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.getLogger("clais").setLevel(logging.INFO)
    with open_service() as service:
        listener = Listener(origin, partial(service.live.post, feed or str(origin)), silence_s)

        def stop(*_: object) -> None:
            listener.stop()
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)  # a second one ends it at once

        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        service.live.start()
        try:
            listener.run()
        finally:
            service.live.stop()
        service.live.absorb(finish=True)
    print_lines([listener.account()])
