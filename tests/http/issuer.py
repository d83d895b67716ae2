"""An OIDC issuer on loopback: discovery, keys, and tokens signed with them."""

import time
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer
from joserfc import jws, jwt
from joserfc.jwk import ECKey

AUDIENCE = "lineage"


class _Anything(jws.JWSRegistry):
    def check_header(self, header):
        pass


def new_key():
    return ECKey.generate_key("P-256", auto_kid=True)


class LocalIssuer:
    def __init__(self):
        self.url = None
        self.keys = [new_key()]
        self.also_published = []
        self.away = False
        self.discovery = {}
        self.asked = 0

    def token(self, key=None, header=None, **claims):
        key = key or self.keys[0]
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "ana", "exp": int(time.time()) + 600} | claims
        header = {"alg": "ES256", "kid": key.kid} | (header or {})
        given = {name: value for name, value in claims.items() if value is not None}
        header = {name: value for name, value in header.items() if value is not None}
        return jwt.encode(header, given, key, registry=_Anything(algorithms=[header["alg"]]))

    def settings(self, **groups):
        return {"serve_oidc_issuer": self.url, "serve_oidc_audience": AUDIENCE, "serve_oidc_groups": groups}

    async def describe(self, _):
        self.asked += 1
        if self.away:
            raise web.HTTPBadGateway
        return web.json_response({"issuer": self.url, "jwks_uri": f"{self.url}/keys"} | self.discovery)

    async def publish(self, _):
        return web.json_response(
            {"keys": [*self.also_published, *(key.as_dict(private=False) for key in self.keys)]}
        )


@asynccontextmanager
async def local_issuer():
    issuer, app = LocalIssuer(), web.Application()
    app.router.add_get("/realm/.well-known/openid-configuration", issuer.describe)
    app.router.add_get("/realm/keys", issuer.publish)
    async with TestServer(app) as server:
        issuer.url = str(server.make_url("/realm"))
        yield issuer
