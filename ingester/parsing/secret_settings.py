"""The value in `key: x`, `key -> x`, `key = x` and `key x`, which prose and code also write.

So an unquoted value must stand where a setting's does, or look like no word.
"""

import re

from ingester.parsing.secret_brackets import Brackets
from ingester.parsing.secret_keys import SecretKeys, is_password_key, words
from ingester.parsing.secret_spans import MARKER, QUOTE, Span, literal, matched, scan, unless_placeholder

_TYPE = r"(?i:str|string|text|bytes|secretstr|Optional\[str\]|str \| None)"
_SETTING = re.compile(
    rf"(?<![\w.-])(?P<key>[\w.-]++)(?P<quote>(?:{QUOTE}|`)\]?)?"
    rf"(?:(?P<sign>[ \t]*+(?::[ ]?{_TYPE}[ ]*+=|:=|[-=]>|=(?!=)|:(?!:))|(?<=-)>|,(?=\w))"
    r"[ \t]*+|[ \t]++)",
    re.ASCII,
)
_ESCAPED_BREAK = r"""\\n(?:[\s"'#]|\Z|[\w.-]++[ \t:=>#])"""
_WORD = re.compile(rf"""(?:(?!{_ESCAPED_BREAK}|{QUOTE}|[,;][ ]?[\w.-]++[ ]?[:=])[^\s"'])*""", re.ASCII)
_LINE = re.compile(rf"(?:(?!{_ESCAPED_BREAK}|[ \t]#)[^\r\n])*", re.ASCII)
# YAML's block of text, unless it starts with a sentence.
_BLOCK = re.compile(r"[|>][-+]?[ ]*+\r?\n([ ]++)(?!\w++[ ]\w)(\S.*+(?:\n\1.*+)*)")
_ITEM_END = re.compile(rf"""[ \t]*+(?:[,;)}}\]\r\n]|{QUOTE}|\\n|\Z)""")
_IN_PAIR = re.compile(r"[^\s.,()]++(?=\))")
_NEXT_ARROW = re.compile(r", ?[\w.-]++ ?-?>")
_USER = re.compile(r"(?i:user(?:name)?[:=] ?\S+ )\Z")
_COOKIES = re.compile(r"""[\w.-]++=[^\r\n"'\\]++""")

_CONFIG_KEY = re.compile(r"(?:[a-z][\w-]*+\.){2}")  # spark.hadoop.fs.s3a.secret.key
_PARSER_ERROR = re.compile(r"(?i:unexpected|invalid|unrecognized|unknown|illegal|bad|near|offending|at) \Z")
_NO_SECRET = re.compile(
    r"(?i:true|false|yes|no|on|off|null|none|nil|undefined|unset|empty|default|required|optional|missing|invalid"
    r"|expired|incorrect|wrong|denied|failed|unknown|ok|n/a|return|raise|pass|break|continue|any|object"
    r"|(?:secret)?(?:str|bytes)|(?:large_)?(?:string|binary|utf8)(?:type)?|n?(?:var)?char2?|text|bytes|bytea|blob|uuid"
    r"|(?:big|small|tiny|u)?int(?:eger|\d\d?)?|long|float\d{0,2}|double|decimal|numeric|number|bool(?:ean)?"
    r"|date(?:time)?|timestamp\w{0,4}|jsonb?|variant|dict|list|map|array)(?:[>),:].*)?"
    r"|\W*+|</.*|\d{1,3}"  # markup, a count
    r"|(?:~|\.{0,2})/[\w.-]++/.*|\w++://.*",  # a path or URL
    re.ASCII,
)
_SPARK_COLUMN = re.compile(r"[A-Za-z_]\w*+#\d++L?")
_NAME = re.compile(r"[A-Za-z_]++(?:\.[A-Za-z_]++)*")
_CLASS = re.compile(r"[A-Z][A-Za-z\d]*+(?<!\d)")
_PLAIN = re.compile(r"[^\W\d]++(?:[-./'][^\W\d]++)*[.:!?]?|[\d.:-]++")
_PROSE = re.compile(
    r"(?i)\b(?:the|an?|is|are|was|be|not?|of|for|to|in|if|or|and|with|must|can|cannot|has|too|used?|user|failed"
    r"|password|str|string|invalid|incorrect|wrong|denied|expired|required|missing|error|please)\b|[(=:|]"
)
_SETTERS = ("configure set ", "config set ", "variables set ", "variables --set ", "ENV ", "setenv ", "setx ")
_CLOSERS = ",;)}]"


def settings(text: str, keys: SecretKeys) -> list[Span]:
    return scan(_SETTING, text, _Reader(keys).value)


class _Reader:
    def __init__(self, keys: SecretKeys) -> None:
        self._keys = keys
        self._brackets = Brackets()
        self._read = 0  # the end of the last word that was no secret, which is not read again
        self._searched, self._in_call = 0, False  # whether the last bracket before that place was round

    def value(self, found: re.Match[str]) -> Span:
        text, start, sign = found.string, found.end(), (found["sign"] or "").strip()
        key, sign = (found["key"][:-1], "->") if sign == ">" else (found["key"], sign)
        if not self._keys.holds_one(key):
            return None
        key = words(key)
        if sign == ",":  # as Scala prints a pair
            is_pair = _CONFIG_KEY.match(found["key"]) and text.endswith("(", 0, found.start())
            return matched(_IN_PAIR, text, start) if is_pair else None
        if not sign:
            return None if found["quote"] else self._after_space(found, key)
        is_first = found["quote"] and _before(text, found.start() - 1) != ">"
        is_path = sign == "->" and text.startswith("'", start) and not is_first  # into JSON, in SQL
        if not is_path and (string := literal(text, start)):
            is_look_up = text.startswith(MARKER, start) and self._is_look_up(text, *string)
            return None if is_look_up else string
        if found["quote"] or start < self._read or (found["sign"] == "=" and text[start - 1] == "="):
            return None
        if sign == ":" and key.endswith("cookie") and (cookies := _COOKIES.match(text, start)):
            return cookies.span()
        before = _before(text, found.start())
        if before == "\n" and text[start - 1] in " \t" and (line := self._line(found, key, sign)):
            return line
        return self._word(found, key, sign, before)

    def _line(self, found: re.Match[str], key: str, sign: str) -> Span:
        """A line of YAML or of an INI file."""
        text, start = found.string, found.end()
        if sign == ":" and (block := _BLOCK.match(text, start)):
            return block.span(2)
        line = _take(_LINE, text, start).rstrip()
        value = line.rstrip("\"',;")
        if " " in value or "\t" in value:
            is_phrase = is_password_key(key) and not found["key"].istitle() and sign == ":"
            if not is_phrase or _PROSE.search(value) or '"' in value or "'" in value or "," in value:
                return None
        elif sign == ":":
            if self._is_annotation(found, value):
                return None
        elif _PLAIN.fullmatch(value) and _may_be_variable(found):
            return None
        if self._is_no_secret(value, sign) or self._brackets.are_code(text, start, start + len(line)):
            return None
        return start, start + len(value)

    def _word(self, found: re.Match[str], key: str, sign: str, before: str) -> Span:
        text, start = found.string, found.end()
        word = _take(_WORD, text, start)
        self._read = start + len(word)
        value = word.rstrip(_CLOSERS)
        span = start, start + len(value)
        is_password = is_password_key(key)
        if self._is_no_secret(value, sign) or not unless_placeholder(text, span):
            return None
        if sign == ":" and (self._is_annotation(found, value) or text[start - 2 : start] == " :"):
            return None
        if not is_password and _PARSER_ERROR.search(text, max(0, found.start() - 13), found.start()):
            return None
        if sign == "->" and _NEXT_ARROW.match(text, span[1]):
            return span
        if self._brackets.are_code(text, start, self._read):
            return None
        if sign == "=" and before != "{" and _SPARK_COLUMN.fullmatch(value):  # in a plan's condition
            return None
        if text[start - 1] not in " \t":  # arn:aws:...:secret:name, a volume's mount, or C's token->kind
            is_named = (is_password or key.endswith("key")) and not _PLAIN.fullmatch(value)
            return span if (is_named or key.startswith("x_")) and before not in ":/" else None
        is_item = before == "{" or (sign in (":", "->") and before in "(,\"'")
        if is_item and _ITEM_END.match(text, span[1]):
            return span
        if is_password and (value.isdigit() or _USER.search(text, max(0, found.start() - 80), found.start())):
            return span
        return None if _PLAIN.fullmatch(value) else span

    def _after_space(self, found: re.Match[str], key: str) -> Span:
        text, start, sent = found.string, found.end(), found["key"]
        is_flag = sent.startswith("-") and not sent.startswith("--")  # as Java's tools have
        if start < self._read or text.startswith("-", start):
            return None
        is_set = text.endswith(_SETTERS, 0, found.start())
        if text.startswith(("'", '"'), start):
            return literal(text, start) if is_flag or is_set else None
        word = _take(_WORD, text, start)
        self._read = end = start + len(word)
        is_line = _CONFIG_KEY.match(sent) and _before(text, found.start()) == "\n"
        if is_flag or is_set or (is_line and not _take(_LINE, text, end).strip()):
            is_code = _NO_SECRET.fullmatch(word) or self._brackets.are_code(text, start, end)
            return None if is_code else (start, end)
        return None

    def _is_look_up(self, text: str, start: int, end: int) -> bool:
        """What is left of `password=config["a"]` or `password=getenv("DB_PASSWORD")`."""
        name = text[start:end]
        return text.startswith("]", end + 1) or bool(_NAME.fullmatch(name) and name in self._keys)

    def _is_annotation(self, found: re.Match[str], value: str) -> bool:
        """As in `def load(token: Token)`."""
        text, end = found.string, found.end() + len(value)
        if bracket := max(text.rfind(each, self._searched, found.start()) for each in "({") + 1:
            self._in_call = text[bracket - 1] == "("
        self._searched = found.start()
        is_parameter = self._in_call and text.startswith((",", ")"), end)
        return bool(_CLASS.fullmatch(value)) and (is_parameter or text.startswith((" |", " ="), end))

    def _is_no_secret(self, value: str, sign: str) -> bool:
        if _NO_SECRET.fullmatch(value):
            return True
        if "." in value and value.rpartition(".")[2] in self._keys:  # t2.token
            return True
        if not _NAME.fullmatch(value):
            return False
        return ("_" in value and value in self._keys) or (sign.endswith("=") and not value.isalpha())


def _take(expression: re.Pattern[str], text: str, start: int) -> str:
    found = expression.match(text, start)
    return found[0] if found else ""


def _may_be_variable(found: re.Match[str]) -> bool:
    is_indented = found.string.endswith((" ", "\t"), 0, found.start())
    return not _CONFIG_KEY.match(found["key"]) and (is_indented or not is_password_key(found["key"]))


def _before(text: str, key: int) -> str:
    """The character before a key and its indent. The start of the text counts as a line break."""
    if text.startswith("\\n", key - 1):
        return "\n"
    while key and text[key - 1] in " \t-#":
        key -= 1
    return "\n" if not key or text.endswith(("\r", "\\n"), 0, key) else text[key - 1]
