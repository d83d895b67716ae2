from random import Random

from ingester.rules.basics import id_of, minus, spliced, union


def points(intervals):
    return {point for since, until in intervals for point in range(since, until)}


def test_intervals_behave_as_sets_of_points():
    for seed in range(500):
        dice = Random(seed)
        a, b = ([(dice.randrange(20), dice.randrange(20)) for _ in range(dice.randrange(5))] for _ in "ab")
        assert points(union(a)) == points(a)
        assert points(minus(a, b)) == points(a) - points(b)
        assert points(spliced(a, b, 9)) == {p for p in points(a) if p < 9} | {p for p in points(b) if p >= 9}


def test_a_union_has_one_form():
    assert union([(5, 7), (3, 3), (0, 2), (2, 3), (9, 8)]) == [(0, 3), (5, 7)]


def test_ids_tell_apart_what_would_read_the_same_if_joined():
    assert len({id_of("ab", "c"), id_of("a", "bc"), id_of(["a", "bc"]), id_of(None), id_of("None")}) == 5
