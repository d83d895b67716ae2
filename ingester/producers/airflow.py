"""Airflow's provider: https://github.com/apache/airflow/tree/main/providers/openlineage"""

import re
from collections.abc import Mapping
from typing import Any

from ingester.producers.base import Producer, RunDetails

_OUTCOMES = {"success": "COMPLETE", "failed": "FAIL", "skipped": "SKIPPED"}


class Airflow(Producer):
    integration = "AIRFLOW"
    url_marks = ("github.com/apache/airflow/", "/integration/airflow")
    detail_facets = ("airflow", "airflow_mappedTask", "airflowDagRun", "airflowState")
    order_facet = "airflow"

    def run_details(self, facet: str, body: Mapping[str, Any]) -> RunDetails:
        """A skipped task sends COMPLETE and a killed one nothing, so only its DAG's last event tells."""
        match facet, body:
            case "airflow", {"taskInstance": {"map_index": int(index)}}:
                return RunDetails(map_index=index)
            case "airflow_mappedTask", {"mapIndex": int(index)}:
                return RunDetails(map_index=index)
            case "airflowDagRun", {"dagRun": {"start_date": str(time)}}:
                return RunDetails(began_at=time)
            case "airflowState", {"tasksState": dict(states)}:
                known = {task: _OUTCOMES.get(str(state).lower()) for task, state in states.items()}
                return RunDetails(tasks={f".{task}": outcome for task, outcome in known.items() if outcome})
        return RunDetails()

    def task_order(self, job: str, body: Mapping[str, Any]) -> list[tuple[str, str]]:
        """A DAG's job facet lists all its tasks, and a task's run facet its own neighbours."""
        match body:
            case {"tasks": dict(tasks)}:
                dag = f"{job}."
            case {"task": {"task_id": str(id)} as task} if job.endswith(f".{id}"):
                dag, tasks = job.removesuffix(id), {id: task}
            case _:
                return []
        pairs = []
        for id, task in tasks.items():
            pairs += [(dag + other, dag + id) for other in _task_ids(task, "upstream_task_ids")]
            pairs += [(dag + id, dag + other) for other in _task_ids(task, "downstream_task_ids")]
        return pairs


def _task_ids(task: object, key: str) -> list[str]:
    """A run facet has them as Python prints a list."""
    match task.get(key) if isinstance(task, dict) else None:
        case str(printed):
            return re.findall(r"'([^']+)'", printed)
        case list(ids):
            return [each for each in ids if isinstance(each, str)]
    return []
