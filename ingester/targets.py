"""The settings of one forwarding target."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator
from yarl import URL


class Target(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    url: SecretStr  # it may hold a password
    token_file: Path | None = None
    ca_file: Path | None = None
    concurrency: int = Field(16, ge=1, le=1024)
    timeout: float = Field(30, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_url_alone(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given

    @field_validator("url")
    @classmethod
    def _is_http(cls, secret: SecretStr) -> SecretStr:
        try:
            url = URL(secret.get_secret_value())
        except ValueError:  # its text may quote the URL
            url = URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("a target's url must look like https://host:port/api/v1/lineage")
        return secret

    @property
    def endpoint(self) -> URL:
        url = URL(self.url.get_secret_value())
        return url.with_path("/api/v1/lineage", keep_query=True) if url.path == "/" else url
