"""Secrets that their own shape gives away: a login in a URL, an issuer's token, a private key."""

import re
from collections.abc import Iterator

from ingester.parsing.secret_spans import Span

URL_PASSWORD = re.compile(
    r"""(://[^\s/:@\["]*+"""  # the user
    r"""(?::|@[^\s/:@\["]*+:(?=[^\s/@"]*+@))"""  # which may hold an @, unlike in git@host:repo/path@tag
    r"""(?!/|\d{1,5}[/?#;,'])|jdbc:oracle:\w++:\w++/)"""  # a port is no password
    r"""(?>[^\s@"]+?(?=[\s@"]|://|jdbc:|\Z))@"""
    r"""(?:[^\s/?"',;]*@)?""",  # the password may hold an @ of its own
    re.ASCII,
)
URL_TRACES = (r"://[^ /:]*:[^ @]*@", r"jdbc:oracle:")

_ALNUM = "[A-Za-z0-9]"
# Both `re` and RE2 read these. The lengths are below the issuers', which change.
_TOKENS = (
    rf"gh[pousr]_{_ALNUM}{{20}}\w*|github_pat_\w{{22,}}",  # GitHub
    r"gl(?:pat|dt|rt|ptt|cbt|oas|ft|soat|imt|agent)-[\w-]{20,}(?:\.\w\w\.\w{9}|\.\w{9}\b)?",  # GitLab
    r"GR1348941[\w-]{20,}",
    r"(?:xoxe\.)?(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{40,}",  # Google
    r"[\w~.]{3}\dQ~[\w~.-]{31,}",  # Microsoft Entra
    r"d(?:api|ose)[0-9a-f]{32,}(?:-\d\b)?",  # Databricks
    rf"(?:[sr]k_(?:live|test|prod)|whsec)_{_ALNUM}{{16,}}",  # Stripe
    rf"sk-(?:proj|svcacct|admin|ant)-[\w-]{{20,}}|sk-{_ALNUM}{{32,}}",  # OpenAI, Anthropic
    rf"(?:hf|npm)_{_ALNUM}{{30,}}|pypi-AgE[\w-]{{30,}}|dckr_pat_[\w-]{{20,}}",  # registries
    r"hv[sbr]\.[\w-]{24,}|AGE-SECRET-KEY-1\w{50,}|dp\.(?:pt|st|sa|ct)\.[\w.]{40,}",  # Vault, age, Doppler
    r"SG\.[\w-]{20,24}\.[\w-]{30,}|ATATT3[\w=-]{30,}",  # SendGrid, Atlassian
    r"shp(?:at|ca|pa|ss)_[0-9a-f]{32,}|do[opr]_v1_[0-9a-f]{40,}",  # Shopify, DigitalOcean
    r"glsa_\w{32,}|glc_[\w+/=]{32,}|pscale_(?:pw|tkn)_[\w.-]{32,}",  # Grafana, PlanetScale
    r"dbt[cu]_[\w-]{40,}",  # dbt Cloud
)
_JWT = r"eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*"
_WEBHOOK = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/|discord\.com/api/webhooks/|office\.com/webhookb2/"
)
_ESCAPED = r"(?<=\\[nrt])|(?<=%[23][0-9A-F])"
_TOKEN = re.compile(
    rf"(?:(?<!{_ALNUM})|{_ESCAPED})({'|'.join(_TOKENS)})"
    rf"|(?:(?<![\w-])|{_ESCAPED})({_JWT})|(?:{_WEBHOOK})([\w/@-]{{20,}})",
    re.ASCII,
)
_WORD = re.compile(r"[a-z]{0,19}\d{0,4}")

_URL_USER = re.compile(r"(?i:https?)://([\w.~%+=-]++)(?=(:[^\s/@]*+)?@([\w.-]++))", re.ASCII)
_ISSUER = re.compile(r"gh[pousr]_|github_pat_|gl(?:pat|dt|cbt)-|xox[abp]-")
_RUN = re.compile(rf"{_ALNUM}{{16,}}")
_RANDOM = re.compile(r"\d[A-Za-z]|[a-z][A-Z]{2}")
_AZURE_STORAGE = (".core.windows.net", ".fabric.microsoft.com")  # the user is a container

_AWS_ID = r"A[KS]IA[A-Z0-9]{16}"
_AWS_KEY = re.compile(rf"\b({_AWS_ID})\b(?:[\s\\\"',:]++([A-Za-z0-9/+]{{40}})(?![\w/+=]))?", re.ASCII)
_PLACE = re.compile(r"ASIA[A-Z]*+\d*+")  # ASIAPACIFICSALES2024
_BEARER = re.compile(r"\bBearer ++([\w.~+/-]{16,}+=*+)", re.ASCII)
_PEM_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PEM = re.compile(
    rf"-----BEGIN {_PEM_LABEL}(?>(?:\s|\\++[nr])*)"
    r"(?:(?P<whole>(?:[^-]|-(?!----))*)-----END|(?P<cut>(?:[A-Za-z0-9+/=]{16,}+(?:\s|\\++[nr])*)+))"
)
# The lines before the end, for when the start was masked as the value in `key=-----BEGIN`.
_PEM_LINES = re.compile(
    r"(?:(?<![A-Za-z0-9+/=\\])|(?<=\\n))((?>(?:[A-Za-z0-9+/=]++(?:\r?\n[ ]*+|\\++n))+))"
    rf"(-----END {_PEM_LABEL})?"
)

TOKEN_TRACES = (*_TOKENS, _JWT, _WEBHOOK, r"https?://[\w.~%+=-]+(?::[^ /@]*)?@")
KEY_TRACES = (_AWS_ID, r"bearer +[\w.~+/-]{16}", "PRIVATE KEY(?: BLOCK)?-----")


def tokens(text: str) -> Iterator[Span]:
    """These are sure enough to be masked even in a name."""
    for found in _TOKEN.finditer(text):
        group = found.lastindex or 0
        if not all(map(_WORD.fullmatch, re.split("[-_.]", found[group]))):  # sk-proj-daily-revenue-by-shop
            yield found.span(group)
    for found in _URL_USER.finditer(text):
        if _is_token(found[1]) and not found[3].endswith(_AZURE_STORAGE):
            yield found.span(1)


def _is_token(user: str) -> bool:
    return bool(_ISSUER.match(user)) or any(map(_RANDOM.search, _RUN.findall(user)))


def keys(text: str) -> Iterator[Span]:
    for found in _AWS_KEY.finditer(text):
        if not _PLACE.fullmatch(found[1]):
            yield found.span(1)
            yield found.span(2) if found[2] else None
    for found in _BEARER.finditer(text):
        if _RANDOM.search(found[1]):
            yield found.span(1)
    for found in _PEM.finditer(text):
        body = "whole" if found["whole"] else "cut"
        if _RUN.search(found[body] or ""):
            yield found.span(body)
    if "PRIVATE KEY" in text:
        yield from (each.span(1) for each in _PEM_LINES.finditer(text) if each[2] and _RUN.search(each[1]))
