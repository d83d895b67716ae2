import pytest

from ingester.rules.types import is_retyped


@pytest.mark.parametrize(
    ("old", "new", "store", "expected"),
    [
        ("long", "INT8", "postgres", False),
        ("long", "Int8", "clickhouse", True),
        ("varchar(10)", "text", "", False),
        ("varchar(10)", "varchar(20)", "", True),
        ("decimal(10,0)", "NUMBER(10)", "", False),
        ("_int4", "array<integer>", "postgres", False),
        ("int4[]", "array<string>", "postgres", True),
        ("timestamp(3) with time zone", "timestamptz", "", False),
        ("uuid", "string", "postgres", False),
        ("uuid", "string", "trino", True),
        (None, "int", "", False),
    ],
)
def test_another_word_for_a_type_is_no_change(old, new, store, expected):
    assert is_retyped(old, new, store) == is_retyped(new, old, store) == expected
