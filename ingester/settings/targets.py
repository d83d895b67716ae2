"""The settings of the HTTP services that a worker calls."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, model_validator
from yarl import URL


def _is_http(secret: SecretStr) -> SecretStr:
    try:
        url = URL(secret.get_secret_value())
    except ValueError:  # its text may quote the URL
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("must look like https://host:port")
    return secret


HttpSecret = Annotated[SecretStr, AfterValidator(_is_http)]  # a URL may hold a password


class Target(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    url: HttpSecret
    token_file: Path | None = None
    ca_file: Path | None = None
    concurrency: int = Field(16, ge=1, le=1024)
    timeout: float = Field(30, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_url_alone(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given

    @property
    def endpoint(self) -> URL:
        url = URL(self.url.get_secret_value())
        return url.with_path("/api/v1/lineage", keep_query=True) if url.path == "/" else url
