"""An issuer's published keys, and whether one of them signed a token."""

import warnings
from typing import Any, NamedTuple

import msgspec
from joserfc import jwk, jws, jwt
from joserfc.errors import InvalidPayloadError, JoseError

LONGEST_TOKEN = 128 * 1024  # it lists all of a reader's groups, and may hold a chain of certificates
MALFORMED = (JoseError, ValueError, TypeError, KeyError, RecursionError)

_EDWARDS = ("EdDSA", "Ed25519", "Ed448")
# No shared secrets: a published key must never serve as one.
_ALGORITHMS = (
    *(kind + bits for kind in ("RS", "PS", "ES") for bits in ("256", "384", "512")),
    "ES256K",
    *_EDWARDS,
)

warnings.filterwarnings("ignore", "EdDSA is deprecated")  # only the name is, and issuers still use it


class InvalidToken(Exception):
    """Its text is fit to show, and quotes nothing from the token."""


class NoKey(InvalidToken):
    """None of these keys will do, though the issuer may have a newer one."""


class _Registry(jws.JWSRegistry):
    max_header_length = max_payload_length = max_signature_length = LONGEST_TOKEN


_REGISTRY = _Registry(algorithms=_ALGORITHMS, strict_check_header=False)  # issuers add their own


class _KeySet(msgspec.Struct):
    keys: list[Any]


class Published(NamedTuple):
    id: object
    key: jwk.Key | None  # None if it cannot check a signature here


def read_keys(document: bytes) -> list[Published]:
    """A key that we cannot use costs no other (RFC 7517, section 5)."""
    listed = msgspec.json.decode(document, type=_KeySet).keys
    return [Published(each.get("kid"), _usable(each)) for each in listed if isinstance(each, dict)]


def signed_claims(token: str, keys: list[Published]) -> dict[str, Any]:
    """An id is optional on either side, and several keys may share one, so each that may fit is tried."""
    named = _header(token).get("kid")
    fitting = [each for each in keys if named is None or each.id in (named, None)]
    for _, key in fitting:
        try:
            if key:
                return jwt.decode(token, key, registry=_REGISTRY).claims
        except InvalidPayloadError:
            raise InvalidToken("its claims are not a JSON object") from None
        except MALFORMED:
            continue
    meant = [each.key for each in fitting if named is not None and each.id == named]
    if any(meant):
        raise InvalidToken("the issuer did not sign it")
    if meant:
        raise NoKey("the issuer's key for it is malformed, of an unknown kind, or not for signing")
    raise NoKey("its key is not the issuer's")


def _usable(published: dict[str, Any]) -> jwk.Key | None:
    # Certificates play no part, since the key came from the issuer itself.
    given = {name: each for name, each in published.items() if each is not None and not name.startswith("x5")}
    if given.get("kty") == "OKP" and given.get("alg") in _EDWARDS:  # one algorithm has two names
        del given["alg"]
    try:
        key = jwk.import_key(given)
        key.check_key_op("verify")
    except Exception:  # the libraries have no one class for these
        return None
    return key if _REGISTRY.filter_algorithms(key, list(_ALGORITHMS)) else None


def _header(token: str) -> dict[str, Any]:
    if len(token) > LONGEST_TOKEN:
        raise InvalidToken(f"it is longer than {LONGEST_TOKEN} bytes")
    if token.count(".") == 4:
        raise InvalidToken("it is encrypted")
    try:
        header = jws.extract_compact(token.encode(), registry=_REGISTRY).headers()
        if "crit" in header:
            raise InvalidToken("its header demands an extension")
        _REGISTRY.check_header(header)
    except MALFORMED:
        raise InvalidToken("it is not a well-formed JWT") from None
    if header["alg"] not in _ALGORITHMS:
        raise InvalidToken("it is not signed with RSA, ECDSA or EdDSA")
    return header
