"""Whether two engines mean the same type."""

import re

# Each line has the words for one type. To add a word, add it here.
_WORDS = """
text, string, varchar, character varying, nvarchar, varchar2, nvarchar2, clob, utf8, str
char, character, bpchar, nchar
tinyint, byte
smallint, short, int2, int16, smallserial
integer, int, int4, int32, serial
bigint, long, int8, int64, bigserial
real, float, float4, float32, binary_float
double, double precision, float8, float64, binary_double
decimal, numeric, number, dec
boolean, bool
binary, varbinary, bytea, bytes, blob
time, time without time zone
timetz, time with time zone
timestamp, timestamp without time zone, timestamp_ntz, datetime, datetime2
timestamptz, timestamp with time zone, timestamp with local time zone
timestamptz, timestamp_tz, timestamp_ltz, datetimeoffset
array, list
struct, row, record
"""
_WORDS_OF_STORES = {
    "bigquery": "bigint, integer, int, smallint, tinyint\ndouble, float",
    "snowflake": "decimal, fixed, integer, int, bigint, long, smallint, tinyint\ndouble, float, float4, real",
    "clickhouse": "tinyint, int8",
    "sqlserver": "boolean, bit",
    "mssql": "boolean, bit",
}
# These databases have no type `string`. An engine that says so means any of the types that it reads as text.
_WITHOUT_STRING = ("postgres", "postgresql", "redshift", "mysql", "oracle", "mssql", "sqlserver")
_READ_AS_STRING = ("char", "uuid", "json", "jsonb", "xml", "citext", "enum", "inet")


def _synonyms(lines: str) -> dict[str, str]:
    return {word: line.partition(",")[0] for line in lines.strip().splitlines() for word in line.split(", ")}


_SYNONYMS = _synonyms(_WORDS)
_SYNONYMS_OF_STORES = {store: _SYNONYMS | _synonyms(lines) for store, lines in _WORDS_OF_STORES.items()}


def is_retyped(old: str | None, new: str | None, store: str) -> bool:
    """Engines leave out lengths and the types of elements, so those count only where both sides give them."""
    if not old or not new or old == new:
        return False
    (old_kind, old_detail), (new_kind, new_detail) = _parts(old, store), _parts(new, store)
    if store in _WITHOUT_STRING and any(
        type.lower() == "string" and kind in _READ_AS_STRING
        for type, kind in ((old, new_kind), (new, old_kind))
    ):
        return False
    return old_kind != new_kind or bool(old_detail and new_detail and old_detail != new_detail)


def _parts(type: str, store: str) -> tuple[str, str]:
    """`VARCHAR(20)` is text and `20`; `int4[]` is array and `integer`."""
    synonyms, type = _SYNONYMS_OF_STORES.get(store, _SYNONYMS), type.strip().lower()
    if (element := type[1:] if type.startswith("_") else type.removesuffix("[]")) and element != type:
        type = f"array<{element}>"
    opening, end = re.search(r"[(<]", type), max(type.rfind(")"), type.rfind(">"))
    inner = ""
    if opening and opening.start() < end:
        type, inner = f"{type[: opening.start()]} {type[end + 1 :]}", type[opening.end() : end]
    kind = " ".join(type.split())
    detail = " ".join(synonyms.get(word, word) for word in re.findall(r"\w+", inner))
    return synonyms.get(kind, kind), detail.removesuffix(" 0")
