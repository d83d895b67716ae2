import json
import os
import pty
import subprocess
import sys

SCRIPT = """
import asyncio, logging, os, threading
from ingester.observability.errors import UserError
from ingester.observability.logs import configure_logging

configure_logging("debug")
secret, log = os.environ["SECRET"], logging.getLogger("ingester.test")

def crash(*_):
    try:
        int(secret)
    except ValueError as error:
        group = ExceptionGroup(secret, [KeyError(secret), UserError("a setting is wrong")])
        group.add_note(secret)
        raise group from error

async def crash_in_the_loop():
    async def task():
        crash()
    asyncio.get_running_loop().call_soon(crash, secret)
    asyncio.ensure_future(task())
    await asyncio.sleep(0)

class Finalised:
    __del__ = crash

try:
    crash()
except Exception:
    log.exception("Ours, with %d value and an \\x1b[2J escape", 1)
(thread := threading.Thread(target=crash)).start()
thread.join()
asyncio.run(crash_in_the_loop())
Finalised()
logging.getLogger("mode").error("Crashed reason=%r", secret)
logging.getLogger("mode").error(ValueError(secret))
"""


def run_script(script, stderr):
    command, environment = [sys.executable, "-c", script], os.environ | {"SECRET": "s3cret"}
    return subprocess.run(command, env=environment, stderr=stderr, text=True, check=True).stderr


def test_json_lines_say_where_and_what_but_quote_nothing():
    text = run_script(SCRIPT, subprocess.PIPE)
    lines = [json.loads(line) for line in text.splitlines()]

    assert "s3cret" not in text
    assert [line["message"] for line in lines] == [
        "Ours, with 1 value and an \x1b[2J escape",
        "A thread has crashed",
        "Exception in callback crash...",
        "Task exception was never retrieved",
        "An exception was ignored",
        "Crashed reason=...",
        "ValueError",
    ]
    for line in lines[:5]:
        for words in (
            "in crash",
            "ExceptionGroup",
            "ValueError",
            "KeyError",
            "UserError: a setting is wrong",
        ):
            assert words in line["exception"]


def test_a_terminal_gets_plain_lines_with_no_escapes():
    screen, terminal = pty.openpty()
    try:
        run_script(SCRIPT.partition("(thread :=")[0], terminal)
        text = os.read(screen, 4096).decode()
    finally:
        os.close(screen)
        os.close(terminal)

    assert " ERROR   Ours, with 1 value and an \\x1b[2J escape" in text
    assert "KeyError" in text
    assert "s3cret" not in text


CANCELS_A_CONNECT_AT_EACH_STEP = """
import asyncio, gc, logging, socket, asyncpg
from ingester.observability.logs import configure_logging

async def main(port):
    for steps in range(1, 30):
        connecting = asyncio.create_task(asyncpg.connect(host="127.0.0.1", port=port, user="a", ssl="prefer"))
        for _ in range(steps):
            await asyncio.sleep(0)
        connecting.cancel()
        await asyncio.wait([connecting])

configure_logging("info")
logging.getLogger("asyncio").addFilter(lambda record: print(record.exc_info[0].__name__) or True)
with socket.create_server(("127.0.0.1", 0)) as silent:
    asyncio.run(main(silent.getsockname()[1]))
gc.collect()
"""


def test_a_connect_that_is_cancelled_logs_no_error():
    command = [sys.executable, "-c", CANCELS_A_CONNECT_AT_EACH_STEP]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "ConnectionError" in result.stdout
    assert result.stderr == ""
