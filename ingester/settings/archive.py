"""The settings of the archive."""

import re

from pydantic import BaseModel, Field, field_validator

CATALOG = "catalog:"


class ArchiveSettings(BaseModel):
    archive: str | None = Field(
        None,
        description="Where old history goes: a folder, or catalog:NAME for a catalog that pyiceberg knows. "
        "Readers' limits do not apply there.",
    )
    archive_namespace: str = Field(
        "lineage", pattern=r"^[a-z][a-z0-9_]{0,99}$", description="The namespace of the archive's tables."
    )

    @field_validator("archive")
    @classmethod
    def _is_a_place(cls, place: str | None) -> str | None:
        if place is not None and not re.fullmatch(rf"{CATALOG}[\w-]+|(?![\w+]+:)[^\0]+", place):
            raise ValueError(
                "must be a folder, or catalog:NAME; for S3 and its like, set up a catalog with "
                "PYICEBERG_CATALOG__NAME__URI and PYICEBERG_CATALOG__NAME__WAREHOUSE"
            )
        return place
