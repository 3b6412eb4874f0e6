"""What `init` writes is loaded wherever an agent starts, and each of its steps is reported once."""

import os
import unittest

from steps import AGENTS, BODY, COMMON, ERRORS, NEW_BODY, PAUSE, edit, read
from world import BINARY, Machine


class Setup(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)
        self.repo = self.machine.package()

    def each_agent_is_seen(self, folder, **env):
        path = str((self.repo / COMMON).relative_to(folder))
        for name in AGENTS:
            with self.subTest(name):
                agent = self.machine.agent(
                    name, folder, "Guard against null", read(path), edit(path, BODY, NEW_BODY), PAUSE, **env
                ).paused()
                present = [(each["product"], each["holds"]) for each in self.machine.present(self.repo)]
                self.assertEqual(present, [(name, [COMMON])])
                agent.resume().finished()
                self.machine.git(self.repo, "checkout", COMMON)

    def test_a_users_settings_work_in_a_subfolder(self):
        self.machine.init(self.repo)
        self.each_agent_is_seen(self.repo / "src")

    def test_a_projects_settings_work_with_the_program_on_the_path(self):
        self.machine.init(self.repo, "--project")
        (programs := self.machine.root / "bin").mkdir()
        (programs / "agentmash-tui").symlink_to(BINARY)
        self.each_agent_is_seen(self.repo, PATH=f"{programs}:{os.environ['PATH']}")

    def test_a_subagent_is_an_agent_of_its_own_that_never_waits_for_its_parent(self):
        self.machine.init(self.repo)
        task = {
            "description": "Finish it",
            "prompt": "Finish the guard",
            "subagent_type": "general-purpose",
            "run_in_background": False,
        }
        agent = self.machine.agent(
            "claude",
            self.repo,
            "Guard against null",
            read(COMMON),
            edit(COMMON, BODY, NEW_BODY),
            {"tool": {"name": "Agent", "input": task}},
            read(COMMON),
            edit(COMMON, "base !== null", "base != null"),
            read(ERRORS),
            edit(ERRORS, "error nr", "error number"),
            PAUSE,
        ).paused()
        holds = {each["name"]: each["holds"] for each in self.machine.present(self.repo)}
        self.assertEqual(holds, {"claude": [COMMON], "claude/sub": [ERRORS]})
        self.assertIsNone(agent.resume().finished().first_shown("[agentmash-tui]"))
        self.assertIn("base != null", (self.repo / COMMON).read_text())
