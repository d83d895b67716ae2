"""Secrets as code, settings, commands and SQL write them, and what must not be taken for one."""

import json

import pytest

from ingester.parsing.secret_text import MARKER
from tests.parsing import secret_forms as forms
from tests.parsing.reading import accepted, payload
from tests.parsing.test_masking import carrying, masked
from tests.parsing.test_secret_names import everywhere
from tests.support.events import run_event


def filled(form, secret):
    return json.loads(json.dumps(form, ensure_ascii=False).replace("§", json.dumps(secret)[1:-1]))


@pytest.mark.parametrize("form", [*forms.TEXTS, *forms.ARRAYS], ids=str)
def test_the_secret_goes_and_all_else_stays(form):
    stored = filled(form, MARKER)
    for secret in ("hunter2", "pretzel", "X", "Zx9/k+Q_w-3.a!"):
        for place in ("custom", "sql") if form in forms.SQL else ("custom",):
            assert masked(filled(form, secret), place) == stored
            assert masked(stored, place) == stored


@pytest.mark.parametrize("form", forms.SETTINGS)
def test_a_password_is_not_taken_for_code(form):
    for secret in ("Summer#2024", "Password#1", "Zq7(1k", "Zq7[u9", "Zq7<v9", "(Zq7w9", "Zq(a)k9", "Z[q(7]w"):
        if "§)" not in form or secret.count("(") == secret.count(")"):  # or it does read as a call
            assert masked(filled(form, secret)) == filled(form, MARKER)


@pytest.mark.parametrize(("form", "secret"), forms.SHAPES, ids=range(len(forms.SHAPES)))
def test_a_shape_needs_no_key(form, secret):
    for place in ("custom", "sql"):
        assert masked(filled(form, secret), place) == filled(form, MARKER)


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("password: correct horse battery\nuser: a", "password: §\nuser: a"),
        ("password: a,b;c)d'e#f\nuser: a", "password: §\nuser: a"),
        ("login as baker with password: hunter2 failed", "login as baker with password: § failed"),
        ("[a]\naws_secret_access_key = Zx9/k+Q\n", "[a]\naws_secret_access_key = §\n"),
        ("mysql -p-Zq7 shop; curl -Ou baker:-Zq7 x", "mysql -p§ shop; curl -Ou baker:§ x"),
        ("curl -u 'baker:a b:c' x", "curl -u 'baker:§' x"),
        ("curl -u 3fa9c1e07b5d28463fa9: x", "curl -u §: x"),
        ("curl -H 'Cookie: a=b; c=d' x", "curl -H 'Cookie: §' x"),
        ('connect(password=r"hunter2")', 'connect(password=§"§")'),
        ('f(password=getenv("DB_PASSWORD", "hunter2"))', 'f(password=§"DB_PASSWORD", "§"))'),
        ("password: MySecretPassword\nb: {a: b, token: SuperSecret}", "password: §\nb: {a: b, token: §}"),
        ("https://3fa9c1e07b5d28463fa9:x-oauth-basic@git.example", "https://§:§@git.example"),
        ("s3('u', 'AKIA" + "Q7" * 8 + "', '" + "a/B4" * 10 + "')", "s3('u', '§', '§')"),
        (["mysql", "-pa b;c", "shop"], ["mysql", "-p§", "shop"]),
    ],
)
def test_an_awkward_secret_is_masked_whole(sent, stored):
    assert masked(sent) == filled(stored, MARKER)


@pytest.mark.parametrize("text", [*forms.HARMLESS, *forms.HARMLESS_SQL])
def test_what_only_looks_like_a_secret_stays(text):
    for place in ("custom", "sql") if text in forms.HARMLESS_SQL else ("custom",):
        assert masked(text, place) == text
        assert accepted(carrying(text, place)).warnings == []


def test_lists_of_columns_and_tasks_stay():
    sent = {"downstream": ["get_token", "load_v2"], "keys": [["password", "email"]], "run": ["mkdir", "-pa"]}

    assert masked(sent) == sent


@pytest.mark.parametrize("form", ["https://§@git.example/ovens", "api/§/tips"])
def test_a_token_is_masked_wherever_a_name_stands(form):
    for token in forms.TOKENS:
        sent, stored = filled(form, token), filled(form, MARKER)
        for before, after in zip(everywhere(sent, sent), everywhere(stored, stored), strict=True):
            assert payload(before) == after
            assert accepted(before).id == accepted(after).id


def test_no_rule_for_text_touches_a_name():
    for name in [*forms.HARMLESS[:14], "password: a1", "mysql -pa", "logs/AKIA" + "Q7" * 8, "/x/token -> y1"]:
        assert accepted(run_event(job=name)).job.name == name


@pytest.mark.timeout(60)  # quadratic time would take far longer
@pytest.mark.parametrize(
    ("start", "piece"),
    [
        *(("token: ", "\\"), ("", "token:"), ("", "\\ntoken-> a "), ("", "\\n#token: a b "), ("token", "- ")),
        *(("", "token: a(b "), ("", "token: a<b "), ("token: a", "(")),
        *(("curl ", "-u"), ("", "--user="), ("", "sqlplus -"), ("htpasswd -", "b"), ("mysql ", '\\" ')),
        *(("token ", "name=token>"), ("token ", "<a "), ("token '", "with("), ("token set ", ";--")),
        *(("eyJaaaaaaaa.aa. ", "eyJ-"), ("https://a@b ", "https://a:"), ("create user ", "identified with ")),
        *(("-----BEGIN PRIVATE" + " KEY-----", piece) for piece in ("\n", "a" * 17 + " ", "a\\n")),
    ],
)
def test_hostile_text_is_no_trap(start, piece):
    text = start + piece * (400_000 // len(piece))

    assert masked({"text": text, "password": "a"})["password"] == MARKER
