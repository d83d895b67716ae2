"""The tokens file, the command that adds to it, and the gateway without one."""

import pytest

from ingester.http.gateway.server import listen_address
from ingester.http.tokens import Tokens, add_token, bearer
from ingester.observability.errors import UserError
from ingester.settings import Settings
from tests.http.gateway.support import Gateway
from tests.support.events import run_event
from tests.support.rig import run_command
from tests.support.waiting import wait_until

ENTRY = f'[[token]]\nname = "a"\nsha256 = "{"0" * 64}"\njobs = ["*"]\ndatasets = ["*"]\n'


def test_the_command_prints_a_token_and_stores_only_its_hash(tmp_path):
    path = tmp_path / "tokens.toml"
    path.write_text(ENTRY.rstrip())
    odd = 'a"\\b, 🍞'
    arguments = ("token", odd, "--jobs", "bakery", "--jobs", odd, "--datasets", "s3://*")
    token = run_command(*arguments, gateway_tokens_file=path).stdout.strip()
    tokens = Tokens(path, "gateway_tokens_file")
    entry = tokens.find(bearer(f"bearer {token}"))
    assert (entry.jobs, entry.datasets, entry.read) == (("bakery", odd), ("s3://*",), ())
    assert "read =" not in path.read_text()  # the released gateway would refuse the file
    assert token not in path.read_text()
    for header in (token, f"Basic {token}", f"Bearer {token}x", "Bearer ", f"Bearer {'0' * 64}"):
        assert tokens.find(bearer(header)) is None


@pytest.mark.parametrize(
    "text",
    [
        ENTRY[:-4],
        ENTRY * 2,
        ENTRY.replace("datasets", "dataset"),
        ENTRY.replace('["*"]', '"*"'),
        ENTRY.replace("0" * 64, "lin_secret"),
        ENTRY.replace("[[token]]", "[[tokens]]"),
    ],
    ids=["cut short", "hash twice", "mistyped key", "no list", "no hash", "mistyped table"],
)
def test_a_broken_file_is_an_error_and_is_not_added_to(tmp_path, text):
    path = tmp_path / "tokens.toml"
    path.write_text(text)
    for use in (lambda: Tokens(path, "gateway_tokens_file"), lambda: add_token(path, "b", ["*"], ["*"])):
        with pytest.raises(UserError, match="INGESTER_GATEWAY_TOKENS_FILE") as error:
            use()
        assert "lin_secret" not in str(error.value)
    assert path.read_text() == text


def test_without_tokens_only_loopback_unless_told(tmp_path):
    assert listen_address(Settings()) == "127.0.0.1:6067"
    for listen in ("127.0.0.2:1", "[::1]:1", "localhost:1"):
        assert listen_address(Settings(listen=listen)) == listen
    for listen in ("0.0.0.0:1", "[::]:1", "[]:1", "0:1", "localhost.example.com:1"):
        with pytest.raises(UserError, match="--gateway-allow-anonymous"):
            listen_address(Settings(listen=listen))
        assert listen_address(Settings(listen=listen, gateway_allow_anonymous=True)) == listen
        assert listen_address(Settings(listen=listen, gateway_tokens_file=tmp_path)) == listen


def test_a_readers_token_cannot_write(topics, tmp_path):
    reader = add_token(tmp_path / "tokens", "ana", read=["*"])
    writer = add_token(tmp_path / "tokens", "bakery", ["*"], ["*"])
    gateway = Gateway(topics, gateway_tokens_file=tmp_path / "tokens")
    assert [gateway.post(run_event(), token=each).status for each in (reader, writer)] == [403, 200]


@pytest.mark.slow
def test_tokens_follow_a_secret_volume(topics, tmp_path):
    def swap_to(version):  # as the kubelet does
        (tmp_path / "..new").symlink_to(version)
        (tmp_path / "..new").replace(tmp_path / "..data")

    def statuses():
        return [gateway.post(run_event(), token=each).status for each in (old, new, None)]

    def stale():
        return gateway.process.metric("ingester_gateway_tokens_stale")

    for version in ("old", "new", "broken", "missing", "empty"):
        (tmp_path / version).mkdir()
    old, new = (add_token(tmp_path / each / "tokens", each, ["*"], ["*"]) for each in ("old", "new"))
    (tmp_path / "broken" / "tokens").write_text("[[token")
    (tmp_path / "empty" / "tokens").touch()
    (tmp_path / "tokens").symlink_to("..data/tokens")
    swap_to("old")
    gateway = Gateway(topics, gateway_tokens_file=tmp_path / "tokens", log_level="debug")
    assert statuses() == [200, 401, 401]

    for bad in ("broken", "missing"):
        swap_to("new")
        wait_until(lambda: not stale() and statuses() == [401, 200, 401], "the new token")
        swap_to(bad)
        wait_until(stale, "the bad file to be noticed")
        assert statuses() == [401, 200, 401]

    swap_to("empty")
    wait_until(lambda: statuses() == [401, 401, 401], "every token to be revoked")
    log = gateway.process.log
    assert log.count("stay in force") == 2
    assert old not in log and new not in log
