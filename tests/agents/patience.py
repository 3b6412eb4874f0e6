"""Waiting for what must happen."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Only a failing test waits this long, so it can be generous on a loaded machine.
PATIENCE = int(os.environ.get("AGENTMASH_TEST_PATIENCE", 120))


def eventually(what: str, probe: Callable[[], T | None], detail: Callable[[], str] = str) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}\n{detail()}")
        time.sleep(0.1)
    return value
