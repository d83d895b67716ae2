"""Masks the secrets inside a text, by each rule in turn."""

from ingester.parsing import secret_shapes
from ingester.parsing.secret_code import CODE_TRACES, arguments, labelled
from ingester.parsing.secret_commands import COMMAND_TRACES, commands
from ingester.parsing.secret_keys import SecretKeys, searcher
from ingester.parsing.secret_settings import settings
from ingester.parsing.secret_shapes import KEY_TRACES, TOKEN_TRACES, URL_PASSWORD, URL_TRACES
from ingester.parsing.secret_spans import MARKER, Span, replace, until_stable
from ingester.parsing.secret_sql import SQL_TRACES, statements
from ingester.parsing.secret_values import COMMENT_OR_LITERAL, values

__all__ = ["MARKER", "TRACES", "mask_text"]

# A text with a secret that no key tells of holds one of these, even as JSON.
TRACES = (*URL_TRACES, *TOKEN_TRACES, *KEY_TRACES, *CODE_TRACES, *SQL_TRACES, *COMMAND_TRACES)

_may_hold_shape = searcher([*TOKEN_TRACES, *KEY_TRACES])
_may_hold_call = searcher([r"""\([^)]*["']|["']--|\*\\*["']""", *CODE_TRACES])
_may_hold_label = searcher([r"</|<!\[|value"])
_may_hold_statement = searcher([r"""["'$]|(?:set|user|role|login)\s""", *SQL_TRACES])


def mask_text(text: str, keys: SecretKeys, *, sql: bool = False, listed: bool = False) -> str:
    """`listed` is for an element of an array, where `key=value` is one setting, whatever the value holds."""

    def mask(text: str) -> str:
        encoded = text.encode()
        text = URL_PASSWORD.sub(rf"\1{MARKER}@", text)
        if _may_hold_shape(encoded):
            text = replace(text, [*secret_shapes.tokens(text), *secret_shapes.keys(text)])
        text = replace(text, values(text, keys, sql=sql, listed=listed))
        spans = _settings_in_sql(text, keys) if sql else settings(text, keys)
        if _may_hold_statement(encoded):
            spans += statements(text, keys, sql=sql)
        if _may_hold_call(encoded):
            spans += arguments(text, keys)
        if _may_hold_label(encoded):
            spans += labelled(text, keys)
        return replace(text, [*spans, *commands(text)])

    return until_stable(mask, text)


def _settings_in_sql(query: str, keys: SecretKeys) -> list[Span]:
    """Outside comments and literals, `a: b` and `a -> b` are about columns."""
    return [
        (part.start() + start, part.start() + end)
        for part in COMMENT_OR_LITERAL.finditer(query)
        for start, end in filter(None, settings(part[0].removesuffix("'"), keys))
    ]
