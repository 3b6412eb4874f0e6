"""Each agent's model is warned of a high collision before the file is written."""

import unittest

from steps import BODY, COMMON, NEW_BODY, PAUSE, edit, read
from world import Machine

THEIR_OLD, THEIR_NEW = "// perform a sloppy copy", "console.debug('sloppy')"
WARNING = "Shared: shallowCopy (high confidence)"


class Advice(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)
        repo = self.machine.package()
        self.machine.init(repo)
        self.theirs, self.ours = self.machine.worktree(repo, "logging"), self.machine.worktree(repo, "nulls")

    def change_it_elsewhere(self):
        self.machine.agent(
            "claude", self.theirs, "Log sloppy copies", read(COMMON), edit(COMMON, THEIR_OLD, THEIR_NEW)
        ).finished()

    def is_written(self):
        return NEW_BODY in (self.ours / COMMON).read_text()

    def check(self, name):
        change = edit(COMMON, BODY, NEW_BODY)
        # It reads before the other change exists, so only a refusal can warn it in time.
        agent = self.machine.agent(name, self.ours, "Guard against null", read(COMMON), PAUSE, change, PAUSE, change)
        agent.paused()
        self.change_it_elsewhere()
        agent.resume().paused()
        self.assertEqual(agent.first_shown(WARNING), 2)
        self.assertIn("Log sloppy copies", agent.requests()[2])
        self.assertFalse(self.is_written())
        agent.resume().finished()
        self.assertTrue(self.is_written())
        self.assertEqual(len(agent.requests()), 4, "the note at its end starts no further turn")

    def test_claude(self):
        self.check("claude")

    def test_codex(self):
        self.check("codex")

    def test_gemini(self):
        self.check("gemini")

    def test_claude_sends_the_earlier_text_of_a_large_file(self):
        """The hook before its edit keeps no note of that text, and so relies on it."""
        large = "src/large.ts"
        text = "".join(f"export function step{n}() {{ return {n} /* {'-' * 30} */ }}\n" for n in range(500))
        for repo in (self.theirs, self.ours):
            (repo / large).write_text(text)
            self.machine.commit(repo)
        # Neither can be worked backwards from the file that it leaves.
        removal = edit(large, " return 107", "")
        rewrite = {"write": {"path": large, "content": text.replace(" return 107", "").replace(" return 108", "")}}
        self.machine.agent("claude", self.theirs, "Drop two results", read(large), removal, rewrite).finished()
        reader = self.machine.agent("claude", self.ours, "Look around", read(large))
        reader.finished()
        self.assertIn("(+2/-2 lines): it edits the body of step107, edits the body of step108.", reader.requests()[1])
