"""Amazon MSK's IAM sign-in: OAUTHBEARER with a signed URL for a token. Untried against the service."""

import logging
from importlib import import_module
from typing import Any

from ingester.observability.errors import UserError
from ingester.settings import label

log = logging.getLogger(__name__)

_SETTING = label("msk_region")


def iam_properties(region: str) -> dict[str, Any]:
    try:
        signer = import_module("aws_msk_iam_sasl_signer.MSKAuthTokenProvider")
    except ImportError:
        raise UserError(f"{_SETTING} needs lineage-ingester's [msk] extra") from None

    def sign() -> tuple[str, float]:
        try:
            token, expires_ms = signer.generate_auth_token(region)
        except Exception as error:  # with no credentials at all it is an AttributeError
            raise UserError(
                f"{_SETTING}: cannot make a token ({type(error).__name__}); check the AWS credentials"
            ) from None
        return token, expires_ms / 1000

    def refresh(_: object) -> tuple[str, float]:
        """librdkafka calls this on a thread of its own, and again some seconds after a failure."""
        try:
            return sign()
        except UserError as error:
            log.warning("%s", error)
            return "", 0.0  # which it refuses; an exception would linger in the client's thread

    sign()  # the client would wait ten seconds, and then not say why
    return {"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER", "oauth_cb": refresh}
