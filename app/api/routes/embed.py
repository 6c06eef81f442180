"""CLAIS vectors."""

from pydantic import BaseModel, ConfigDict, Field

from app.api.access import router_for
from app.api.dependencies import ServiceDep
from app.api.problems import documented
from app.api.requests import ManyTrajectories
from app.api.tracks import EXAMPLE

router = router_for("read", tags=["search"], responses=documented(404, 409))


class EmbedRequest(ManyTrajectories):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trajectories": [EXAMPLE]}]})


class Embeddings(BaseModel):
    model: str = Field(description="The encoder's id. Compare only vectors from the same one.")
    embeddings: list[list[float]]


@router.post("/embed")
def embed(request: EmbedRequest, service: ServiceDep) -> Embeddings:
    """A vector for each trajectory, near those of similar voyages by Euclidean distance."""
    model_id, vectors = service.embed(request.resolve(service))
    return Embeddings(model=model_id, embeddings=vectors.tolist())
