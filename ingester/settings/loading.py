"""Gathers settings from flags, then INGESTER_* variables, then the topology file."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError

from ingester.observability.errors import UserError
from ingester.settings import Settings, label
from ingester.settings.resources import TOPOLOGIES

_PREFIX = "INGESTER_"
_OTHER_VARIABLES = (  # read elsewhere
    *("INGESTER_HOME", "INGESTER_TOPOLOGY"),
    *("INGESTER_LOCAL_CACHE", "INGESTER_LOCAL_POSTGRES", "INGESTER_LOCAL_SOURCE"),
)
_SERVICE_LINK = re.compile(r"(INGESTER(?:_\w+?)??)_(?:SERVICE_HOST|SERVICE_PORT(?:_\w+)?|PORT(?:_\d+_\w+)?)")


def load_settings(
    flags: Mapping[str, Any], environment: Mapping[str, str], topology: str | None = None
) -> Settings:
    from_file = _read_topology(topology or environment.get("INGESTER_TOPOLOGY") or "default")
    from_flags = {name: _from_flag(name, value) for name, value in flags.items() if value is not None}
    values: dict[str, Any] = {}
    for layer in (from_file, _read_environment(environment), from_flags):
        for name, value in layer.items():
            both = isinstance(value, dict) and isinstance(values.get(name), dict)
            values[name] = values[name] | value if both else value
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]  # pydantic's own text would quote the value, which may be a secret
        problem = first["msg"].removeprefix("Value error, ")
        if first["loc"]:
            name, *inside = map(str, first["loc"])
            problem = f"{' '.join([label(name), *inside])}: {problem}"
        raise UserError(problem) from None


def _read_topology(name: str) -> dict[str, Any]:
    built_in = {path.stem: path for path in TOPOLOGIES.glob("*.toml")}
    path = built_in.get(name, Path(name))
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        choices = ", ".join(sorted(built_in))
        raise UserError(f"{label('topology')}: {name} is neither a file nor one of {choices}") from None
    except (OSError, ValueError) as error:
        raise UserError(f"{label('topology')}: cannot read {name}: {error}") from None
    for key in values.keys() - Settings.model_fields.keys():
        raise _unknown(key, Settings.model_fields, f" in {name}")
    if isinstance(values.get("kafka"), dict):
        values["kafka"] = _flatten(values["kafka"])
    return values


def _flatten(table: dict[str, Any], path: str = "") -> dict[str, str]:
    """TOML reads an unquoted `sasl.mechanism` as a table inside a table."""
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{path}{key}.")
        else:
            flat[path + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


def _read_environment(environment: Mapping[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, text in environment.items():
        if not variable.startswith(_PREFIX) or not text:
            continue
        name = variable.removeprefix(_PREFIX).lower()
        if name in Settings.model_fields and name != "kafka":
            values[name] = _from_text(name, text)
        elif (
            variable in _OTHER_VARIABLES
            or name.startswith("test_")
            or _is_service_link(variable, environment)
        ):
            continue
        elif name.startswith("kafka_"):
            values.setdefault("kafka", {})[name.removeprefix("kafka_").replace("_", ".")] = text
        else:
            settings = [_PREFIX + each.upper() for each in Settings.model_fields if each != "kafka"]
            raise _unknown(variable, [*settings, *_OTHER_VARIABLES])
    return values


def _is_service_link(variable: str, environment: Mapping[str, str]) -> bool:
    """Kubernetes sets these for a Service named ingester-..., and always both its host and its port."""
    link = _SERVICE_LINK.fullmatch(variable)
    return bool(link and all(f"{link[1]}_SERVICE_{each}" in environment for each in ("HOST", "PORT")))


def container_of(name: str) -> type | None:
    """`tuple` or `dict`, for a setting that holds several values."""
    origin = get_origin(Settings.model_fields[name].annotation)
    return origin if origin in (tuple, dict) else None


def _from_text(name: str, text: str) -> Any:
    """Several values are given as JSON, or with commas between them."""
    if container_of(name) is None:
        return text
    try:
        if isinstance(value := json.loads(text), list | dict):
            return value
    except ValueError:
        pass
    return _from_flag(name, [each.strip() for each in text.split(",") if each.strip()], split=False)


def _from_flag(name: str, value: Any, *, split: bool = True) -> Any:
    container = container_of(name)
    if container is dict:
        if not all("=" in each for each in value):
            raise UserError(f"{label(name)}: each value must look like name=value")
        return dict(each.split("=", 1) for each in value)
    if container is tuple and split:
        return [part for each in value for part in _from_text(name, each)]
    return value


def _unknown(name: str, known: Iterable[str], where: str = "") -> UserError:
    by_tail = {each.removeprefix(_PREFIX): each for each in known}
    nearest = difflib.get_close_matches(name.removeprefix(_PREFIX), by_tail, n=1, cutoff=0)[0]
    return UserError(f"unknown setting {name}{where}; did you mean {by_tail[nearest]}?")
