"""For load balancers and monitors."""

import os
from typing import Literal

from fastapi.responses import PlainTextResponse
from prometheus_client import REGISTRY, CollectorRegistry, Gauge, generate_latest, multiprocess
from pydantic import BaseModel

from app.api.access import router_for
from app.api.admission import promptly
from app.api.dependencies import ServiceDep
from app.api.problems import ProblemError, documented

TRAJECTORIES = Gauge("clais_trajectories", "Trajectories in the store.", multiprocess_mode="mostrecent")
REVISION = Gauge("clais_revision", "Writes made to the store.", multiprocess_mode="mostrecent")

probes = router_for("probe", tags=["operations"])
router = router_for("read", tags=["operations"])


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
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
