"""Keeps users' text as text, wherever a message ends up.

Chat services differ in what they read as markup, and some read it even in plain text. A webhook or
Alertmanager may pass a message on to any of them. So nothing is escaped for one: signs become look-alikes,
and a zero-width space breaks whatever would become a link or a mention.
"""

import re

from ingester.model.messages import shortened

_BREAK = "\N{ZERO WIDTH SPACE}"
_ANGLES = {"<": "\u2039", ">": "\u203a"}
_SIGNS = {
    "[": "\u27e6",
    "]": "\u27e7",
    "*": "\u2217",
    "`": "\u02cb",
    "~": "\u223c",
    "|": "\u2223",
    "\\": "\u2216",
}
_LOOK_ALIKES, _IN_LABELS = str.maketrans(_ANGLES | _SIGNS), str.maketrans(_ANGLES)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")  # one inside a word is no markup
_ACTIVE = re.compile(
    r"""[@#{]
      | &(?=\w+;)                        # an entity
      | :(?=//|[\w+-]+:(?!\d))           # a URL, an emoji
      | [.\u3002\uff0e\uff61](?=[^\W\d_]{2}|\d+\.\d+\.\d)  # a host""",
    re.VERBOSE,
)
_ACTIVE_IN_LABELS = re.compile(r"\](?=\()|(?<!\w)@|@(?=everyone\b|here\b)")


def inert(text: str, most: int) -> str:
    """One line of about `most` characters at most."""
    plain = _EMPHASIS.sub("\u02cd", _line(text, most).translate(_LOOK_ALIKES))
    return _ACTIVE.sub(rf"\g<0>{_BREAK}", plain)


def label(text: str, most: int) -> str:
    """Routes and silences match on a label, so an ordinary name, URL or mail address stays as it is."""
    return _ACTIVE_IN_LABELS.sub(rf"\g<0>{_BREAK}", _line(text, most).translate(_IN_LABELS))


def _line(text: str, most: int) -> str:
    line = shortened(" ".join(text.split()), most)
    return "".join(each if each.isprintable() else "\ufffd" for each in line)
