"""For load balancers and monitors."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fastapi.responses import PlainTextResponse
from prometheus_client import REGISTRY, CollectorRegistry, Gauge, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel

from app.api.access import router_for
from app.api.admission import promptly
from app.api.dependencies import ServiceDep
from app.api.problems import ProblemError, documented
from app.store.posted import Feed

TRAJECTORIES = Gauge("clais_trajectories", "Trajectories in the store.", multiprocess_mode="mostrecent")
REVISION = Gauge("clais_revision", "Writes made to the store.", multiprocess_mode="mostrecent")
FEED_GAUGES = {
    "rate_per_s": ("clais_feed_positions_per_second", "Positions from a feed, over the last few minutes."),
    "lag_s": ("clais_feed_lag_seconds", "Age of the newest position in a feed's last batch, when it came."),
    "silent_s": ("clais_feed_silent_seconds", "Time since a feed's last position came."),
}

probes = router_for("probe", tags=["operations"])
router = router_for("read", tags=["operations"])


@dataclass(eq=False)
class FeedGauges(Collector):
    """From the store, so that every server shows every feed, and none that the store has forgotten."""

    feeds: list[Feed]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for field, (name, meaning) in FEED_GAUGES.items():
            gauge = GaugeMetricFamily(name, meaning, labels=["feed"])
            for feed in self.feeds:
                if (value := getattr(feed, field)) is not None:
                    gauge.add_metric([feed.name], value)
            yield gauge


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@probes.get("/health")
async def health() -> Health:
    """The process is alive. It answers under overload, and without the database."""
    return Health()


@probes.get("/ready", responses=documented(503))
async def ready(service: ServiceDep) -> Health:
    """The service is warm and reaches its database, with or without models."""
    if not service.warm.is_set():
        raise ProblemError("not-ready", "The service is warming up. Retry shortly.")
    await promptly(service.store.head)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401, 403, 503))
def metrics(service: ServiceDep) -> bytes:
    """Prometheus metrics, summed over this server's workers."""
    snapshot, registry = service.snapshots.current(), CollectorRegistry()
    TRAJECTORIES.set(len(snapshot.rows))
    REVISION.set(snapshot.revision.number)
    registry.register(FeedGauges(service.live.feeds()))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)
