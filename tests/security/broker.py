"""One broker with a listener for each way of signing in, and the standard authorizer."""

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from ingester.kafka.admin import Admin
from ingester.local.kafka import Kafka
from ingester.local.server import HOST, free_port
from ingester.settings import Settings
from tests.support.waiting import wait_until

PASSWORD = "s3cret-of-kafka"
_PROTOCOLS = {"tls": "SSL", "mutual": "SSL", "sasl": "SASL_SSL"}
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
_EVERY_ACL = AclBindingFilter(
    ResourceType.ANY, None, ResourcePatternType.ANY, None, None, AclOperation.ANY, AclPermissionType.ANY
)
_MODULES = "org.apache.kafka.common.security"


class SecureKafka(Kafka):
    """`root` may do anything, as may the plain listener's users; `limited` has only what it is granted."""

    def __init__(self, directory, authority):
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name=root,password={PASSWORD}]" for bits in (256, 512)]
        super().__init__(directory, format_arguments=users)
        self.authority = authority
        self.addresses = {name: f"{HOST}:{free_port()}" for name in _PROTOCOLS}
        own = authority.issue("broker")
        protocols = _PROTOCOLS | {"plaintext": "PLAINTEXT", "controller": "PLAINTEXT"}
        modules = {
            "plain": f'plain.PlainLoginModule required user_root="{PASSWORD}" user_limited="{PASSWORD}";',
            "scram-sha-256": "scram.ScramLoginModule required;",
            "scram-sha-512": "scram.ScramLoginModule required;",
            "oauthbearer": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="me";',
        }
        self.properties = {
            "listeners": ",".join(
                [self.listeners, *(f"{n.upper()}://{a}" for n, a in self.addresses.items())]
            ),
            "listener.security.protocol.map": ",".join(f"{n.upper()}:{p}" for n, p in protocols.items()),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": own.key.read_text(),
            "ssl.keystore.certificate.chain": own.certificate.read_text(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": authority.certificate.read_text(),
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": ",".join(_MECHANISMS),
            # A session ends with its token, as on Amazon MSK.
            "listener.name.sasl.oauthbearer.connections.max.reauth.ms": "3600000",
            **{f"listener.name.sasl.{n}.sasl.jaas.config": f"{_MODULES}.{m}" for n, m in modules.items()},
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:root;User:CN=root",
        }

    def settings(self, listener, **properties):
        """For a client of that listener. Write a property's dots as underscores."""
        usual = {"security_protocol": _PROTOCOLS[listener], "ssl_ca_location": self.authority.certificate}
        kafka = {name.replace("_", "."): str(value) for name, value in (usual | properties).items()}
        return {"brokers": self.addresses[listener], "kafka": kafka}

    def sasl(self, mechanism="PLAIN", user="root", **properties):
        secret = {} if "sasl_password_file" in properties else {"sasl_password": PASSWORD}
        return self.settings("sasl", sasl_mechanism=mechanism, sasl_username=user, **secret | properties)

    def grant(self, rights):
        """A right is a kind of resource, its name and an operation. A final `*` makes the name a prefix."""
        bindings = [
            AclBinding(
                ResourceType[kind.upper()],
                name.removesuffix("*"),
                ResourcePatternType.PREFIXED if name.endswith("*") else ResourcePatternType.LITERAL,
                "User:limited",
                "*",
                AclOperation[operation.upper()],
                AclPermissionType.ALLOW,
            )
            for kind, name, operation in rights
        ]
        client = Admin(Settings(brokers=self.brokers)).client
        for creation in client.create_acls(bindings).values():
            creation.result()
        wait_until(
            lambda: set(bindings) <= set(client.describe_acls(_EVERY_ACL).result()), "the broker's ACLs"
        )


def as_variables(settings):
    """Settings in the form that the rig's commands take."""
    properties = {f"kafka_{name.replace('.', '_')}": value for name, value in settings["kafka"].items()}
    return {name: value for name, value in settings.items() if name != "kafka"} | properties
