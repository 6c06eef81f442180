"""Which models are live."""

from pydantic import BaseModel, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep

router = router_for("read", tags=["operations"])


class LiveModels(BaseModel):
    live: dict[str, str | None] = Field(
        description="For each kind, the id of its live model. Null if untrained."
    )
    training: bool = Field(description="Whether `clais train` is running on the server's machine.")


@router.get("/models")
def list_models(service: ServiceDep) -> LiveModels:
    """The live model of each kind, and whether more are on their way."""
    return LiveModels(live={**service.live_models()}, training=service.is_training())
