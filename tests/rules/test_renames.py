from ingester.rules.renames import carried_fields


def test_known_fields_come_before_those_that_column_lineage_writes():
    assert carried_fields(b"old", b"new", {b"old": "x", b"new": "z"}, {b"old": "y"}, {}) == {"x"}
    assert carried_fields(b"old", b"new", {b"new": "z"}, {b"old": "y"}, {}) == {"y"}


def test_earlier_names_are_followed_round_a_ring_and_then_the_new_name_counts():
    ring = {b"old": [b"older"], b"older": [b"old"]}
    assert carried_fields(b"old", b"new", {b"older": "w", b"new": "z"}, {}, ring) == {"w"}
    assert carried_fields(b"old", b"new", {b"new": "z"}, {}, ring) == {"z"}
