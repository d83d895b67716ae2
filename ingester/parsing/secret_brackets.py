"""Tells a call, an index, a type or a list from a password that happens to hold a bracket."""

import re

_START = re.compile(r"[A-Za-z_][\w.]*+[(\[<]\*{0,2}[^!@#$%^&*]*+|[\[{(].*", re.ASCII)
_BRACKET = re.compile(r"[(\[{<]|(?<![-=])>|[)\]}]")
_CLOSER = {"(": ")", "[": "]", "{": "}", "<": ">"}
_WORD_AFTER_CLOSER = re.compile(r"(?:[)\]}]|(?<![-=])>)\w")
_GOES_ON = re.compile(r"""[(\[{]|[=,]["']|,\r?\n""")  # perhaps on the next line
_CLOSER_OR_BREAK = {each: re.compile(rf"[\n{re.escape(each)}]") for each in _CLOSER.values()}


class Brackets:
    """For the words of one text, taken in order."""

    def __init__(self) -> None:
        self._found: dict[str, int] = {}  # where each search ended, so that no stretch is searched twice

    def are_code(self, text: str, start: int, end: int) -> bool:
        """Whether the word's brackets nest, and close as those of code do."""
        if not _START.fullmatch(text, start, end) or _WORD_AFTER_CLOSER.search(text, start, end):
            return False
        awaited: list[str] = []
        for each in _BRACKET.findall(text, start, end):
            if each in _CLOSER:
                awaited.append(_CLOSER[each])
            elif awaited and awaited.pop() != each:
                return False
        return (
            not awaited or bool(_GOES_ON.match(text, end - 1)) or self._closes_in_line(text, end, awaited[-1])
        )

    def _closes_in_line(self, text: str, start: int, closer: str) -> bool:
        if self._found.get(closer, -1) < start:
            found = _CLOSER_OR_BREAK[closer].search(text, start)
            self._found[closer] = found.start() if found else len(text)
        return text.startswith(closer, self._found[closer])
