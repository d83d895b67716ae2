"""What facets mean in their event: quoted columns, short names, table functions, exposures and drops."""

import re

from tests.store.relations.model.names import bare, normal_namespace

FUNCTIONS = ("read_csv", "unnest")  # that the tests use


def column(namespace, name):
    return name and ".".join(bare(part, normal_namespace(namespace)[1]) for part in name.split("."))


def integration(event):
    kind = event.job_facets.get("jobType")
    sent = kind.get("integration") if isinstance(kind, dict) and not kind.get("_deleted") else None
    by_url = re.search(r"/integration/(\w+)", event.payload["producer"])
    return sent or (by_url and by_url[1].upper())


def source(name, owner, inputs):
    """The dataset that a source in column lineage means, if any."""
    if name in inputs or name == owner or "/" in name[1]:
        return name

    def parts(each):
        return each[1].lower().replace('"', "").replace("`", "").split(".")

    size = len(parts(name))
    alike = [e for e in inputs if e[0] == name[0] and "/" not in e[1] and parts(e)[-size:] == parts(name)]
    if alike:
        return alike[0] if len(alike) == 1 and len(parts(alike[0])) > size else name
    return None if parts(name)[-1] in FUNCTIONS else name


def stops_at_a_cte(use, names):
    """Takes the sources that its column lineage names."""
    meant = {source(each, use.name, use.event.inputs) for each in names} - {None, *use.event.inputs}
    is_dbt = use.event.job and integration(use.event) == "DBT"
    return is_dbt and any(not set(name) & set("./") for _, name in meant)


def through_jobs(entry, entries, own):
    """The datasets that go into the jobs that an entry comes from, however many jobs lie between."""

    def job(sent):
        return (sent["namespace"], sent["name"]) if "name" in sent else own

    holders = [entry, *entry.get("fields", {}).values()]
    reached = [each for holder in holders for each in holder.get("inputs", []) if each["type"] == "JOB"]
    for each in reached:
        for other in entries:
            if each["type"] == other["type"] == "JOB" and job(each) == job(other):
                reached += [found for found in other.get("inputs", []) if found not in reached]
    return [each for each in reached if each["type"] == "DATASET"]


def also_dropped(event, name):
    undoubled = re.sub(r"(/[^/]+\.db)\1(/[^/]*)$", r"\1\2", name[1])
    return (
        [(name[0], undoubled)] if undoubled != name[1] and event.job and integration(event) == "SPARK" else []
    )


def partly_written(query):
    return [each.split(".")[-1].lower() for each in re.findall(r"OVERWRITE TABLE (\S+) PARTITION \(", query)]


def graded(event, result):
    checks = event.run_facets.get("dagster_asset_check", {}).get("checks", [])
    warns = any((each["assertion"], each["severity"]) == (result["assertion"], "WARN") for each in checks)
    return {"severity": "warn"} | result if warns else result


def topics(event, name):
    is_list = integration(event) == "FLINK" and name[0].startswith("kafka://") and ";" in name[1]
    return {(name[0], each) for each in name[1].split(";")} if is_list else set()
