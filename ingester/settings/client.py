"""The settings of a command that asks `ingester serve` in place of Postgres."""

from pathlib import Path

from pydantic import BaseModel, Field, SecretStr

from ingester.settings.targets import HttpSecret


class ClientSettings(BaseModel):
    api_url: HttpSecret | None = Field(
        None, description="The URL of `serve`, for `impact` to ask in place of Postgres."
    )
    api_token: SecretStr | None = Field(None, description="A reader's token for that server.")
    api_token_file: Path | None = Field(None, description="A file with that token, if api_token is not set.")
    api_ca_file: Path | None = Field(
        None, description="The certificates to trust for it, in place of the system's."
    )
