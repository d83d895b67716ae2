from ingester.rules.schemas import Field, SchemaWrite, Sent, Store, accepted, differences, fields, turns

CONTENTS = {
    b"wide": [Field("id", "int", None), Field("kg", "string", None)],
    b"narrow": [Field("id", "int", None)],
    b"notes": [Field("ID", None, "the key"), Field("gone", None, "out of date")],
    b"ten": [Field("kg", "varchar(10)", None)],
    b"any": [Field("kg", "string", None)],
    b"twenty": [Field("kg", "varchar(20)", None)],
}


def sent(content, at, *, is_written):
    return Sent(content, content != b"notes", is_written, at, at, None)


def counted(*schemas):
    return [each.content_id for each in accepted(schemas, CONTENTS, Store())]


def test_a_reader_counts_only_where_nobody_has_written_and_it_shows_more():
    assert counted(sent(b"narrow", 0, is_written=True), sent(b"wide", 1, is_written=False)) == [b"narrow"]
    assert counted(sent(b"wide", 0, is_written=False), sent(b"narrow", 1, is_written=False)) == [b"wide"]


def test_a_schema_without_types_adds_only_descriptions_to_a_written_one():
    schemas, store = (
        [sent(b"narrow", 0, is_written=True), sent(b"notes", 1, is_written=True)],
        Store("", True),
    )
    assert fields(schemas, accepted(schemas, CONTENTS, store), CONTENTS, store) == [("id", "int", "the key")]


def test_a_vague_type_in_between_hides_no_change():
    writes = [SchemaWrite(at, b"", each, at, None) for at, each in enumerate([b"ten", b"any", b"twenty"])]
    assert [changes for _, changes in turns(writes, [], CONTENTS, Store())] == [
        [],
        [],
        [("kg", "retyped", "varchar(10)", "varchar(20)")],
    ]


def test_letter_case_is_a_change_only_where_the_store_heeds_it():
    old, new = CONTENTS[b"narrow"], CONTENTS[b"notes"][:1]
    assert differences(old, new, Store(ignores_case=True)) == []
    assert [each.change for each in differences(old, new, Store())] == ["removed", "added"]
