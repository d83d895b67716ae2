"""Which row of docs/reference/marquez.md explains a difference at each place in an answer.

A place is a route, then a path into its JSON. It ends in "only theirs" or "only ours" for a missing key or
item. A key that we lack, or a value of another type, is explained only where a pattern says so in full.
"""

import re

_SIDE = "( only (theirs|ours))"
_RUN = r".*(^/run|\.runs\[\]|\.run|latestRuns?(\[\])?|createdByRun)"
_BRIEF_RUN = r"(/jobs\.|/lineage\.).*latestRuns?(\[\])?"
_NODE = r"/lineage\.graph\[\]\.data"
_JOB = rf"(/job|/jobs\.jobs\[\]|/job/versions?(\.versions\[\])?|{_NODE})"
_DATASET = rf"(/dataset|/datasets\.datasets\[\]|/dataset/versions?(\.versions\[\])?|{_NODE})"

EXPLAINED = {
    "Server errors": r".* status 500, 200",
    "Bad parameters": r".* status 404, 400|/(lineage|search|namespaces)\.(code only ours"
    r"|message only ours|errors\[\].*)",
    "Node ids": r"/(column-)?lineage status 404, 200|/column-lineage\.message",
    "Generated ids": r".*\.(version|currentVersion|currentSchemaVersion|datasetVersion|parentJobUuid)",
    "Brief runs": rf"{_BRIEF_RUN}\.(args\..*|facets.*|jobVersion.*|(in|out)putDatasetVersions\[\].*)",
    "Parents": r"/(job|job/runs|job/versions|lineage|run|run/facets|run/job-facets"
    r"|runlineage/upstream) status 200, 404"
    rf"|{_JOB}\.(latestRuns?|latestRuns\[\]{_SIDE}|latestRun\.id|currentRunUuid)|/job/runs\.(totalCount"
    rf"|runs\[\]{_SIDE})",
    "Job names": rf"{_JOB}\.(id\.name|name|simpleName|parentJobName)|.*\.(jobVersion|job)\.name"
    r"|/(run|job/version\.latestRun|job/versions\.versions\[\]\.latestRun)\.jobVersion\.namespace"
    r"|/runlineage/upstream\.runs\[\]\.job\.namespace"
    rf"|/jobs\.(totalCount|jobs\[\]{_SIDE})|/stats/jobs\[\]\.count",
    "Run times and state": rf"{_RUN}\.(state|status|startedAt|start|endedAt|end|durationMs|nominal(Start"
    rf"|End)Time|args\..*)",
    "Created and updated": r".*\.(createdAt|updatedAt|lastModifiedAt)",
    "Facets": r".*\.facets(\.\*.*)?|/run/(job-)?facets",
    "Events": r"/events status 404, 200|/events/lineage\.(totalCount|events\[\].*)",
    "Job versions": rf"{_RUN}\.jobVersion"
    rf"|/job/versions\.versions\[\]({_SIDE}| repeats)"
    rf"|(?!/lineage){_JOB}\.((in|out)puts\[\]{_SIDE})|{_JOB}\.(location|type|labels\[\]{_SIDE})",
    "Dropped datasets": rf"{_DATASET}\.deleted",
    "Dataset names": rf"{_RUN}\.((in|out)putDatasetVersions|inputs)\[\]({_SIDE}| repeats)"
    rf"|{_DATASET}\.physicalName"
    rf"|/datasets\.(totalCount|datasets\[\]{_SIDE})|/stats/datasets\[\]\.count",
    "Namespaces": r"/(namespace|datasets|dataset|dataset/versions) status 200, 404"
    r"|/namespaces?(\.namespaces\[\])?(\.description| only theirs)",
    "Fields": rf"{_DATASET}\.(fields\[\]({_SIDE}| repeats|\.type|\.description)|description|(lastL"
    rf"|l)ifecycleState)",
    "Dataset versions": rf"/dataset/versions\.(totalCount|versions\[\]({_SIDE}| repeats))"
    rf"|/dataset/version\.createdByRun(\.id)?",
    "Sources": r".*\.sourceName|/stats/sources\[\]\.count",
    "Tags": r".*\.tags\[\] only ours",
    "The graph": rf"/lineage\.graph\[\]({_SIDE}|\.(inEdges|outEdges|data\.(in|out)puts)\[\]{_SIDE})",
    "Column lineage": rf"/column-lineage\.graph\[\]({_SIDE}|\.(inEdges|outEdges"
    rf"|data\.inputFields)\[\]({_SIDE}| repeats)"
    rf"|\.data\.(fieldType|.*transformation\w+))|{_DATASET}\.columnLineage(\[\].*)?",
    "Upstream runs": rf"/runlineage/upstream\.runs\[\]({_SIDE}|\.inputs\[\]\.producedByRunId)",
    "Search": rf"/search\.(totalCount|results\[\]({_SIDE}| repeats))",
    "Stats": rf"/stats/[\w-]+\[\]({_SIDE}|\.(start|complete|fail|abort))",
}


def explanation(place: str) -> str | None:
    return next((row for row, pattern in EXPLAINED.items() if re.fullmatch(pattern, place)), None)
