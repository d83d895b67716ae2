"""The settings of `ingester serve`."""

from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, field_validator, model_validator


def is_protected(url: str) -> bool:
    """Whether nobody on the way can change what it serves."""
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    return local or (parts.scheme == "https" and bool(parts.hostname))


class ServeSettings(BaseModel):
    serve_tokens_file: Path | None = Field(
        None, description="Readers' token hashes and their namespaces; reloaded when it changes."
    )
    serve_oidc_issuer: str | None = Field(
        None, description="The URL of an OIDC issuer whose tokens `serve` accepts, exactly as in their `iss`."
    )
    serve_oidc_audience: str | None = Field(None, description="What an OIDC token's `aud` must hold.")
    serve_oidc_groups: dict[str, tuple[str, ...]] = Field(
        {}, description="The namespaces that each group reads: `group=pattern pattern`. Group `*` is all."
    )
    serve_oidc_groups_claim: str = Field(
        "groups", description="The claim that lists a reader's groups, or a path with dots to it."
    )
    serve_oidc_header: str | None = Field(
        None, pattern=r"^[\w-]+$", description="A header in which a proxy passes on the reader's OIDC token."
    )
    serve_allow_anonymous: bool = Field(
        False, description="Let `serve` answer beyond loopback with neither a tokens file nor OIDC."
    )
    serve_connections: int = Field(8, ge=1, description="The most connections from `serve` to Postgres.")
    serve_timeout: float = Field(
        5, gt=0, le=3600, description="Seconds that a query may take; then it is cancelled, with a 503."
    )
    serve_wait: float = Field(
        2, gt=0, description="Seconds that a request may wait for a connection, before a 503."
    )
    serve_max_edges: int = Field(
        300,
        ge=1,
        le=1_000_000,
        description="The most edges in a graph of Marquez's API; four times that for fields.",
    )

    @field_validator("serve_oidc_issuer")
    @classmethod
    def _is_https(cls, url: str | None) -> str | None:
        if url is not None and not is_protected(url):
            raise ValueError("must be an https URL, or an http one on loopback")
        return url

    @field_validator("serve_oidc_groups", mode="before")
    @classmethod
    def _split_patterns(cls, groups: Any) -> Any:
        if not isinstance(groups, dict):
            return groups
        return {name: each.split() if isinstance(each, str) else each for name, each in groups.items()}

    @model_validator(mode="after")
    def _oidc_is_complete(self) -> Self:
        """Half of it must not leave a server open that its operator takes for closed."""
        needed = (self.serve_oidc_issuer, self.serve_oidc_audience, self.serve_oidc_groups)
        if (any(needed) or self.serve_oidc_header) and not all(needed):
            raise ValueError("OIDC needs all of INGESTER_SERVE_OIDC_ISSUER, _AUDIENCE and _GROUPS")
        return self

    @property
    def serve_needs_token(self) -> bool:
        return bool(self.serve_tokens_file or self.serve_oidc_issuer)
