"""The `CLAIS_*` settings, each declared once."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CLAIS_", env_ignore_empty=True, frozen=True)

    home: Path = Field(
        default_factory=lambda: Path.home() / ".clais",
        description="Folder for the SQLite store and the search snapshot.",
    )
    database_url: SecretStr | None = Field(default=None, description="Postgres URL, in place of SQLite.")
    api_key: SecretStr | None = Field(default=None, description="Key that every API request must carry.")
    cluster: str | None = Field(default=None, description="Dask scheduler for ingest and embedding.")
    max_points: PositiveInt = Field(default=50_000, description="Most points in one trajectory.")
    max_k: PositiveInt = Field(default=1_000, description="Most matches for one query.")
    max_body_bytes: PositiveInt = Field(default=32 << 20, description="Largest request body.")
    max_answer_points: PositiveInt = Field(default=250_000, description="Most points in one answer.")
    max_work_s: PositiveFloat = Field(default=30, description="Seconds of work that one request may take.")
    max_requests: PositiveInt = Field(default=128, description="Requests that one worker holds in each lane.")
    aisstream_key: SecretStr | None = Field(
        default=None, description="Key that `clais listen` gives aisstream."
    )
    tile_url: str | None = Field(default=None, description="Map tiles for the page, with {z}, {x} and {y}.")
