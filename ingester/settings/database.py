"""The settings of Postgres."""

from pathlib import Path

from pydantic import BaseModel, Field, SecretStr


class DatabaseSettings(BaseModel):
    database_url: SecretStr | None = Field(None, description="Postgres, as postgresql://user@host/database.")
    database_url_file: Path | None = Field(
        None, description="A file with Postgres's URL, if database_url is not set; read for each connection."
    )
    database_password_file: Path | None = Field(
        None, description="A file with the password for Postgres; read for each connection."
    )
    database_timeout: float = Field(
        60,
        gt=0,
        description="Seconds before a Postgres statement is logged as slow, or a dead connection replaced.",
    )
    migrate: bool = Field(True, description="Bring the database's schema up to date at start.")
