"""Error messages as producers send them, made fit to show."""

import re

# A terminal's control sequences (ECMA-48): colours and moves, titles and links, and choices of character set.
_ESCAPES = re.compile(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]+[0-~]")
# Other controls but tabs and line breaks, marks that reorder text, and what XML cannot hold.
_CONTROLS = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
    "\U000e0000-\U000e007f]"
)
_PYTHON_FRAME = re.compile(r'( *)File ".*", line \d')
_JVM_FRAME = re.compile(r"\s+at \S+\(")
# Lines that only announce the next: dbt's, Py4J's, and any that ends in a colon.
_HEADING = re.compile(r"^\w+ Error(?: in \w+ \S+ \(.*\))?$|An error occurred while calling \S+$|:$")
_CAUSE = "Caused by: "
_LONGEST = 300


def plain(message: str) -> str:
    """The whole message, without colour codes and control characters."""
    return "\n".join(_CONTROLS.sub("", _ESCAPES.sub("", message)).splitlines())


def gist(message: str) -> str:
    """The one line worth showing: a Python traceback's exception, and of anything else the first line.

    A JVM trace's first line often says only that something failed, so its root cause is added. Past 300
    characters the middle goes, since wrappers put the reason last.
    """
    lines = telling_lines(message)
    parts: list[str] = []
    for line in lines[:3]:
        if parts and (not _HEADING.search(parts[-1]) or _JVM_FRAME.match(line)):
            break
        parts.append(shortened(" ".join(line.split())))
    first = ": ".join(filter(None, (part.strip(": ") for part in parts)))
    causes = [" ".join(line.split()) for line in lines if line.startswith(_CAUSE)]
    is_told = not causes or causes[-1].removeprefix(_CAUSE) in first
    return shortened(first if is_told else f"{first} {causes[-1]}")


def telling_lines(message: str) -> list[str]:
    """Those that are not blank. Of a Python traceback, only the exception, whose text may have several."""
    lines = [line for line in plain(message).split("\n") if line.strip()]
    for at in reversed(range(len(lines))):
        if frame := _PYTHON_FRAME.match(lines[at]):
            for after in range(at + 1, len(lines)):
                if not lines[after].startswith(frame[1] or " "):
                    return lines[after:]
            break
    return lines


def shortened(line: str, most: int = _LONGEST) -> str:
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 - most // 2 :]}"
