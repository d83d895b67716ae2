"""Waiting on a condition rather than for a time."""

import asyncio
import inspect
import time


def wait_until(condition, what, timeout=60, interval=0.05):
    """Returns the first true value of `condition()`, or fails the test, saying `what` it waited for."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        _check(deadline, what, timeout)
        time.sleep(interval)
    if inspect.iscoroutine(value):  # always true, so the wait could never fail
        value.close()
        raise TypeError("an async condition needs `await eventually(...)`")
    return value


async def eventually(condition, what, timeout=60, interval=0.05):
    """`wait_until` for async tests; `condition` may be async too."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        _check(deadline, what, timeout)
        await asyncio.sleep(interval)


def _check(deadline, what, timeout):
    if time.monotonic() > deadline:
        raise AssertionError(f"waited {timeout} s for {what}")
