"""The limits that bound what one message can cost. Parsed, `[[],[],…` takes some 25 times its size."""

from ingester.model.events import Json, Rejection

MAX_ELEMENTS = 100_000  # events in one message
MAX_VALUES = 4_000_000
MAX_PARTS = 400_000  # datasets and facets in one message
_BYTES_PER_VALUE = 8  # with a raised size limit, MAX_VALUES gives way to this; real events spend 14 or more

_ALL_BUT_MARKS = bytes(set(range(256)) - set(b'",[{'))
_CHUNK = 2**18


def check_values(text: bytes) -> None:
    """Counts the commas and opening brackets outside strings, before anything is parsed."""
    if len(text) <= MAX_VALUES:
        return
    limit = max(MAX_VALUES, len(text) // _BYTES_PER_VALUE)
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _ALL_BUT_MARKS)
    values = in_string = 0
    for start in range(0, len(marks), _CHUNK):
        pieces = marks[start : start + _CHUNK].split(b'"')
        values += sum(map(len, pieces[in_string::2]))
        in_string = (in_string + len(pieces) - 1) % 2
        if values > limit:
            raise Rejection("too_large", f"$ holds more than {limit} values")


def max_added_digits(text_bytes: int) -> int:
    """`1e9000` is stored as 9,001 digits. The limit follows the text, so a batch is bounded too."""
    return min(2000 + 15 * text_bytes, 32_000_000)


def too_many_parts() -> Rejection:
    return Rejection("too_large", f"$ holds more than {MAX_PARTS} datasets and facets")


def depth(value: Json) -> int:
    """How many objects and arrays deep the value goes."""
    count, level = 0, [value]
    while level := [each for each in level if type(each) is dict or type(each) is list]:
        count += 1
        level = [child for each in level for child in (each.values() if type(each) is dict else each)]
    return count


def deeper_than(limit: int, value: Json, encoded: bytes) -> int:
    """The value's depth if it is above the limit, else 0. Counting brackets spares most values the walk."""
    if len(encoded) <= 2 * limit or encoded.count(b"{") + encoded.count(b"[") <= limit:
        return 0
    found = depth(value)
    return found if found > limit else 0
