"""A program in a real pseudo-terminal, under a tmux server of its own."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path

from patience import eventually

# Programs ignore a key that comes quicker than a person could react, or take it for part of a paste.
REACTION_SECONDS = 0.8


class Terminal:
    def __init__(
        self,
        test: unittest.TestCase,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        columns: int,
        rows: int,
    ) -> None:
        self.socket, self.env = Path(test.enterContext(tempfile.TemporaryDirectory()), "tmux"), env
        self._tmux(
            "start-server",
            ";",
            "set",
            "-g",
            "status",
            "off",
            ";",
            "new-session",
            "-d",
            "-x",
            str(columns),
            "-y",
            str(rows),
            "-c",
            str(folder),
            f"exec {shlex.join(argv)}",
        )
        # After a mere hang-up an agent would run its last hook, which starts the background process again.
        test.addCleanup(os.killpg, int(self._tmux("display-message", "-p", "#{pane_pid}")), signal.SIGKILL)

    def _tmux(self, *arguments: str) -> str:
        done = subprocess.run(
            ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments],
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"the program in the terminal has gone: {done.stderr}"
        return done.stdout

    def screen(self) -> str:
        return self._tmux("capture-pane", "-p")

    def shows(self, *texts: str) -> None:
        eventually(f"the screen to show {texts}", lambda: all(map(self.screen().__contains__, texts)), self.screen)

    def press(self, *keys: str) -> None:
        for key in keys:
            time.sleep(REACTION_SECONDS)
            self._tmux("send-keys", key)

    def enter(self, line: str) -> None:
        self._tmux("send-keys", "-l", line)
        self.shows(line)
        self.press("Enter")
