"""When an incident may be told, with no server and no clock."""

from uuid import UUID

import pytest

from ingester.model.notices import Look, Story
from ingester.notifying.board import Board

HOLD, START = 300, 1_000_000
A, B = UUID(int=1), UUID(int=2)


class Sender:
    def __init__(self):
        self.board = Board([], ["chat"], HOLD)

    def look(self, after, open, behind=0, ending="fixed", age=0):
        """Returns what is due, and takes it as told. `behind` is None during a rebuild."""
        now, board = START + after, self.board
        look = Look(now, None if behind is None else now - behind, dict.fromkeys(open, (START - age, None)))
        board.update(look)
        for each in board.to_describe(look):
            board.describe(each, Story("failed", "bakery", "bake", "It failed", START), now)
        board.settle(look, dict.fromkeys(board.to_explain(look), ending))
        due = {}
        for id, each in board.notices.items():
            if each.due_at is not None and each.is_open != ("chat" in each.told):
                due[id], each.told = each.ending or "open", {"chat": now} if each.is_open else {}
        return due


@pytest.fixture
def look():
    return Sender().look


def test_an_opening_is_held_and_a_fix_is_not(look):
    assert look(0, [A, B]) == look(HOLD - 1, [A]) == {}
    assert look(HOLD, [A]) == {A: "open"}
    assert look(HOLD + 1, []) == {A: "fixed"}


def test_the_hold_ends_only_when_the_retrys_events_would_have_been_read(look):
    look(0, [A])
    assert look(10 * HOLD, [A], behind=9 * HOLD + 1) == look(11 * HOLD, [A], behind=None) == {}
    assert look(12 * HOLD, [A], behind=11 * HOLD) == {A: "open"}


def test_one_that_is_missing_while_the_catalog_is_behind_has_not_closed(look):
    look(0, [A])
    look(HOLD, [A])
    assert look(2 * HOLD, [], behind=None) == look(9 * HOLD, [], behind=8 * HOLD) == {}
    assert look(10 * HOLD, [A]) == look(20 * HOLD, [A]) == {}


@pytest.mark.parametrize("ending", ["withdrawn", "superseded", "retired"])
def test_what_is_not_fixed_comes_no_sooner_than_what_takes_its_place(look, ending):
    look(0, [A])
    look(HOLD, [A])
    assert look(2 * HOLD, [B], ending=ending) == look(3 * HOLD - 1, [B], ending=ending) == {}
    assert look(3 * HOLD, [B], ending=ending) == {A: ending, B: "open"}


def test_a_backfill_that_workers_keep_up_with_is_waited_for_but_not_for_ever(look):
    def step(number):
        return look(number * HOLD / 2, [A, UUID(int=100 + number)], age=86_400)

    assert [step(number) for number in range(24)] == [{}] * 24
    assert step(24) == {A: "open"}
