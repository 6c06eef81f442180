"""CLAIS vectors."""

from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.problems import documented
from app.api.schemas import EXAMPLE, ManyTrajectories
from app.api.service import ServiceDep
from app.search.pipeline import encoder_of

router = router_for("read", tags=["search"], responses=documented(404, 409))


class EmbedRequest(ManyTrajectories):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectories": [EXAMPLE]}]})


class Embeddings(BaseModel):
    model: str = Field(description="The encoder's id. Compare only vectors from the same one.")
    embeddings: list[list[float]]


@router.post("/embed")
def embed(request: EmbedRequest, service: ServiceDep) -> Embeddings:
    """A vector for each trajectory, near those of similar voyages by Euclidean distance."""
    encoder = encoder_of(service.snapshots.current())
    vectors = encoder.embed([trajectory.points for trajectory in request.resolve(service.store)])
    return Embeddings(model=encoder.id, embeddings=vectors.tolist())
