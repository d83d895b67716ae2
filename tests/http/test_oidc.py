"""OIDC tokens, from an issuer that the test runs."""

import asyncio
import base64
import html
import json
import time

import aiohttp
import pytest
from joserfc.jwk import ECKey, OctKey, OKPKey, RSAKey

from ingester.http import oidc
from ingester.http.tokens import add_token
from ingester.observability.errors import UserError
from ingester.settings.loading import load_settings
from tests.http.issuer import AUDIENCE, local_issuer, new_key
from tests.http.support import start_serve
from tests.http.test_auth import guarded, rights, until


@pytest.fixture
async def issuer():
    async with local_issuer() as started:
        yield started


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(oidc, "ASK_AT_MOST_EVERY", 0.01)


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


async def test_groups_add_up(platform_url, issuer):
    issuer.keys.append(rsa := RSAKey.generate_key(2048, auto_kid=True))
    async with guarded(platform_url, **issuer.settings(sales="dbt s3://*", ops=["a b"], root="*")) as client:
        assert await rights(client, issuer.token(groups=["sales", "ops", "x", 1])) == ["a b", "dbt", "s3://*"]
        assert await rights(client, issuer.token(groups="ops", aud=["other", AUDIENCE])) == ["a b"]
        assert await rights(client, issuer.token(rsa, {"alg": "RS256"}, groups=["sales", "root"])) is None
        for groups in (None, [], ["x"], ["*"], {"root": 1}):
            assert await rights(client, issuer.token(groups=groups)) == 403


@pytest.mark.parametrize("claims", [{"a.b": ["ops"]}, {"a": {"b": ["ops"]}}])
async def test_another_claim_a_proxys_header_and_a_file_beside(platform_url, issuer, tmp_path, claims):
    script = add_token(tmp_path / "tokens", "script", read=["c"])
    settings = issuer.settings(**{"ops": "a", "*": "b"}) | {"serve_tokens_file": tmp_path / "tokens"}
    async with guarded(
        platform_url, serve_oidc_groups_claim="a.b", serve_oidc_header="X-Id", **settings
    ) as client:
        token = issuer.token(**claims)
        for sent in (token, f"Bearer {token}"):
            assert await rights(client, **{"X-Id": sent, "Authorization": "Basic eDp5"}) == ["a", "b"]
        assert await rights(client, issuer.token(a="ops")) == ["b"]
        assert await rights(client, **{"X-Id": "ana"}) == 401
        assert await rights(client, script) == ["c"]


async def test_a_token_that_is_not_for_us_or_not_the_issuers_is_a_401(platform_url, issuer):
    now, kid = int(time.time()), issuer.keys[0].kid
    header, claims, signature = issuer.token().split(".")
    wrong = [
        *(issuer.token(exp=each) for each in (now - 120, None, "never")),
        *(issuer.token(aud=each) for each in ("other", f"{AUDIENCE}2", [], None)),
        *(issuer.token(iss=each) for each in (f"{issuer.url}/", None)),
        issuer.token(nbf=now + 600),
        issuer.token(new_key()),
        issuer.token(new_key(), {"kid": kid}),
        issuer.token(OctKey.generate_key(256), {"alg": "HS256", "kid": kid}),
        f"{header}.{issuer.token(sub='bo').split('.')[1]}.{signature}",
        f"{encoded({'alg': 'none', 'kid': kid})}.{claims}.",
        *(
            f"{encoded(each)}.{claims}.{signature}"
            for each in ([], ["alg"], "alg", 1, None, {}, {"alg": []}, {"alg": "RS256", "kid": kid})
        ),
        *("..", "a.b.c", "é.é.é"),
    ]
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        assert await rights(client, f"{header}.{claims}.{signature}") == ["a"]
        assert [await rights(client, each) for each in wrong] == [401] * len(wrong)


@pytest.mark.filterwarnings("ignore:EdDSA is deprecated")
@pytest.mark.parametrize(
    ("kind", "curve", "declared", "algorithm"),
    [
        (OKPKey, "Ed25519", None, "EdDSA"),
        (OKPKey, "Ed25519", "EdDSA", "Ed25519"),
        (OKPKey, "Ed25519", "Ed25519", "EdDSA"),
        (OKPKey, "Ed448", "EdDSA", "EdDSA"),
        (OKPKey, "Ed448", None, "Ed448"),
        (ECKey, "secp256k1", "ES256K", "ES256K"),
    ],
)
async def test_each_public_key_algorithm(platform_url, issuer, kind, curve, declared, algorithm):
    key, other = (kind.generate_key(curve, {"kid": "k"}) for _ in range(2))
    issuer.also_published = [key.as_dict(private=False) | {"alg": declared}]
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        assert await rights(client, issuer.token(key, {"alg": algorithm})) == ["a"]
        assert await rights(client, issuer.token(other, {"alg": algorithm})) == 401


async def test_keys_that_cannot_be_used_cost_no_other(platform_url, issuer):
    good, public = issuer.keys[0], new_key().as_dict(private=False) | {"kid": issuer.keys[0].kid}
    changes = [
        {"crv": "BP-256"},
        {"kty": "AKP"},
        {"kty": []},
        {"x": "AA"},
        {"y": None},
        {"x": 1},
        {"kid": {}},
    ]
    issuer.also_published = [
        *(public | each for each in [*changes, {"use": "enc"}, {"use": "tls"}, {"key_ops": ["wrapKey"]}, {}]),
        *({"kty": "RSA", "n": "", "e": ""}, {"kty": "OKP", "crv": "Ed1", "x": "AA"}, {}, None, "key", []),
        OKPKey.generate_key("X25519").as_dict(private=False),
        (nameless := ECKey.generate_key("P-256")).as_dict(private=False) | {"x5c": "not a list"},
    ]
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        for key, header in [(good, {}), (good, {"kid": None}), (nameless, {}), (nameless, {"kid": "any"})]:
            assert await rights(client, issuer.token(key, header)) == ["a"]
        assert await rights(client, issuer.token(new_key(), {"kid": None})) == 401


async def test_a_refusal_gives_its_true_cause(platform_url, issuer):
    kid, for_encryption, secret = issuer.keys[0].kid, new_key(), OctKey.generate_key(256, auto_kid=True)
    issuer.also_published = [
        for_encryption.as_dict(private=False) | {"use": "enc"},
        secret.as_dict(private=True),
    ]
    causes = {
        issuer.token(new_key(), {"kid": kid}): "the issuer did not sign it",
        issuer.token(new_key()): "its key is not the issuer's",
        issuer.token(for_encryption): "or not for signing",
        issuer.token(secret, {"alg": "HS256"}): "not signed with RSA, ECDSA or EdDSA",
        issuer.token(header={"crit": ["site"], "site": 1}): "demands an extension",
        issuer.token(header={"typ": 1}): "not a well-formed JWT",
        issuer.token(aud="other"): "its claim aud",
        "a.b.c.d.e": "it is encrypted",
        issuer.token(groups=["x" * 100_000]): "longer than 131072 bytes",
    }
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        for token, cause in causes.items():
            answer = await client.post("/enter", data=token)
            assert (answer.status, cause in html.unescape(await answer.text())) == (401, True), cause


async def test_the_last_key_can_be_withdrawn(platform_url, issuer, eager, monkeypatch, caplog):
    monkeypatch.setattr(oidc, "REFRESH_EVERY", 0.05)
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        old = issuer.token()
        assert await rights(client, old) == ["a"]
        issuer.keys = []
        await until(401, lambda: rights(client, old))
    assert "publishes no key" in caplog.text


async def test_a_token_with_certificates_and_thousands_of_groups(platform_url, issuer, tmp_path):
    header = {"x5c": ["A" * 2000] * 3, "site": {"of": "the issuer"}}
    long = issuer.token(header=header, groups=[*(f"{number:036}" for number in range(2350)), "ops"])
    assert 128_000 < len(long) <= 128 * 1024
    settings = issuer.settings() | {"serve_oidc_groups": "ops=dbt-prod"}
    server = await asyncio.to_thread(start_serve, platform_url, tmp_path, **settings)
    try:
        async with aiohttp.ClientSession(server.url, headers={"Authorization": f"Bearer {long}"}) as session:
            found = await (await session.get("/api/v1/namespaces")).json()
        assert [each["name"] for each in found["namespaces"]] == ["dbt-prod"]
    finally:
        server.kill()


async def test_unknown_keys_do_not_flood_the_issuer(platform_url, issuer, monkeypatch):
    monkeypatch.setattr(oidc, "ASK_AT_MOST_EVERY", 600)
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        answers = await asyncio.gather(*(rights(client, issuer.token(new_key())) for _ in range(20)))
        assert (set(answers), issuer.asked) == ({401}, 1)


async def test_a_new_key_is_fetched_when_a_token_names_it(platform_url, issuer, eager):
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        assert await rights(client, issuer.token()) == ["a"]
        issuer.keys.insert(0, new_key())
        await until(["a"], lambda: rights(client, issuer.token()))


async def test_a_withdrawn_key_stops_working(platform_url, issuer, eager, monkeypatch):
    monkeypatch.setattr(oidc, "REFRESH_EVERY", 0.05)
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        old = issuer.token()
        assert await rights(client, old) == ["a"]
        issuer.keys = [new_key()]
        await until(401, lambda: rights(client, old))


async def test_while_the_issuer_is_away_known_keys_work_and_others_wait(platform_url, issuer, eager):
    issuer.away = True
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        assert await rights(client, issuer.token()) == 503
        assert 'dependency_up{dependency="oidc"} 0' in await (await client.get("/metrics")).text()
        issuer.away = False
        await until(["a"], lambda: rights(client, issuer.token()))
        issuer.away = True
        await until(503, lambda: rights(client, issuer.token(new_key())))
        assert await rights(client, issuer.token()) == ["a"]


@pytest.mark.parametrize(
    ("discovery", "cause"),
    [({"issuer": "other"}, "calls itself"), ({"jwks_uri": "keys"}, "not https"), ({"jwks_uri": 1}, "jwks")],
)
async def test_a_wrong_discovery_document_is_not_trusted(platform_url, issuer, caplog, discovery, cause):
    issuer.discovery = discovery
    async with guarded(platform_url, **issuer.settings(**{"*": "a"})) as client:
        assert await rights(client, issuer.token()) == 503
    assert cause in caplog.text


def test_settings_are_whole_or_refused():
    def load(**values):
        return load_settings({}, {f"INGESTER_SERVE_OIDC_{name}": each for name, each in values.items()})

    whole = {"ISSUER": "https://id.example.com", "AUDIENCE": "a", "GROUPS": "x=a b,y=*"}
    assert load(**whole).serve_oidc_groups == {"x": ("a", "b"), "y": ("*",)}
    assert load(**whole | {"GROUPS": '{"x": ["a b"]}'}).serve_oidc_groups == {"x": ("a b",)}
    for partial in (*(whole | {name: ""} for name in whole), {"HEADER": "X-Id"}):
        with pytest.raises(UserError, match="OIDC needs all of"):
            load(**partial)
    with pytest.raises(UserError, match="https"):
        load(**whole | {"ISSUER": "http://id.example.com"})
