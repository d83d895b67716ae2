"""What the site has set."""

from msgspec import Struct, json

from ingester.model.annotations import Entry
from ingester.queries.pool import Snapshot, sql


class SiteTag(Struct):
    field: str | None
    key: str
    value: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}" + (f" on {self.field}" if self.field else "")


class SetBySite(Struct):
    """What the site's annotations say of a dataset or job. Its owners and description include these."""

    owners: list[str]
    tags: list[SiteTag]
    description: str | None
    expect_every: str | None
    is_hidden: bool
    is_dashboard: bool

    def __str__(self) -> str:
        period = "never late" if self.expect_every == "never" else f"a write every {self.expect_every}"
        said = {
            "hidden": self.is_hidden,
            "a dashboard": self.is_dashboard,
            "the description": self.description,
            f"owner{'s' * (len(self.owners) > 1)} {', '.join(self.owners)}": self.owners,
            f"tag{'s' * (len(self.tags) > 1)} {', '.join(map(str, self.tags))}": self.tags,
            period: self.expect_every,
        }
        return "; ".join(words for words, applies in said.items() if applies)


async def entries_in_force(snapshot: Snapshot) -> list[Entry]:
    return await snapshot.rows(Entry, sql("annotations"))


async def set_by_site(snapshot: Snapshot, kind: str, namespace: str, name: str) -> SetBySite | None:
    row = await snapshot.connection.fetchval(sql("set_by_site"), kind, namespace, name)
    found = json.decode(row, type=SetBySite) if row else None
    return found if found and str(found) else None
