"""Finds `schemas/` and `topologies/`: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "topologies" / "default.toml").is_file() else _PACKAGE.parent

SCHEMAS = _ROOT / "schemas"
TOPOLOGIES = _ROOT / "topologies"
