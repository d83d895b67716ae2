"""The settings of Postgres."""

from pathlib import Path

from pydantic import BaseModel, Field, SecretStr


class DatabaseSettings(BaseModel):
    database_url: SecretStr | None = Field(None, description="Postgres, as postgresql://user@host/database.")
    database_url_file: Path | None = Field(
        None, description="A file that holds the URL, if that is not set; read again for each connection."
    )
    database_password_file: Path | None = Field(
        None, description="A file that holds the password, read again for each connection."
    )
    database_timeout: float = Field(
        60, gt=0, description="Seconds before a silent connection is given up; doubled on each retry."
    )
    migrate: bool = Field(True, description="Bring the database's schema up to date at start.")
