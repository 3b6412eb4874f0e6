"""Real agents settle a conflict through the fleet tools, and the audit trail keeps each step."""

import contextlib
import re
import sqlite3
import unittest

from patience import eventually
from steps import BODY, COMMON, NEW_BODY, PAUSE, edit, mcp, read
from world import Machine, Server

TOUCHED = [f"{COMMON}::shallowCopy"]
DECISION = "Keep the old form, and add an overload"
DAY_MS = 86_400_000


def field(agent, name):
    """The latest value that a tool gave the model for `name`."""
    return re.findall(rf'"{name}":"([^"]*)"', agent.requests()[-1].replace('\\"', '"'))[-1]


class Fleet(unittest.TestCase):
    def setUp(self):
        self.server, self.alice, self.bob = Server(self), Machine(self, "alice"), Machine(self, "bob")
        origin = self.server.machine.package()
        self.theirs, self.ours = self.alice.clone(origin), self.bob.clone(origin)
        self.alice.init(self.theirs, *self.server.flags)
        self.bob.init(self.ours, *self.server.flags)
        # What a person does at Codex's prompt; `init` approves nothing.
        with (self.bob.home / ".codex/config.toml").open("a") as config:
            config.write('default_tools_approval_mode = "approve"\n')
        self.room = self.bob.control_room(self.ours)

    def escalate(self):
        """Gives both agents, paused before they ask for their directive."""
        intent = mcp(
            "claude",
            "fleet_publish_intent",
            touched=TOUCHED,
            assignment="Add a depth limit",
            intent={"refactor": {"pattern": "change_signature"}},
        )
        first = self.alice.agent("claude", self.theirs, "Add a depth limit", intent, PAUSE).paused()
        episode = mcp(
            "codex", "fleet_record_episode", touched=["shallowCopy"], intent={"bug_fix": {"defect": "null_handling"}}
        )
        second = self.bob.agent("codex", self.ours, "Guard against null", episode, PAUSE, PAUSE).paused()
        self.assertEqual((field(second, "conflict_class"), field(second, "your_directive")), ("C", "wait"))
        self.escalation = field(second, "escalation_id")
        self.room.shows("Class C", "shallowCopy")
        return first, second

    def directives(self, first, second):
        for name, agent in (("claude", first), ("codex", second)):
            agent.add(mcp(name, "fleet_get_escalation", escalation_id=self.escalation, wait_seconds=50)).resume()
        return [field(agent.finished(), "your_directive") for agent in (first, second)]

    def audit(self):
        """Action, engineer, product and branch of each step, oldest first, as a third agent reads them."""
        reader = self.alice.agent("gemini", self.theirs, "Read the trail", mcp("gemini", "fleet_audit")).finished()
        entries = re.findall(r'\{"action":.*?"symbols":', reader.requests()[1])
        keys = ("action", "engineer", "agent_product", "branch")
        return [tuple(re.search(rf'"{key}":"?([^",]*)', entry)[1] for key in keys) for entry in reversed(entries)]

    def test_a_verdict_and_a_key_give_proceed_and_defer(self):
        first, second = self.escalate()
        verdict = {"kind": "recommend", "winner": "a", "rationale": "Theirs came first", "confidence": 0.9}
        second.add(
            mcp("codex", "fleet_submit_verdict", escalation_id=self.escalation, verdict=verdict)
        ).resume().paused()
        self.assertEqual((field(second, "outcome"), field(second, "your_directive")), ("human_confirm", "wait"))
        self.room.press("2")
        self.room.shows("Theirs came first")
        self.room.press("a")
        self.assertEqual(self.directives(first, second), ["proceed", "defer"])

        trail = self.audit()
        steps = [
            ("intent.published", "alice", "claude", "main"),
            ("episode.recorded", "bob", "codex", "main"),
            ("escalation.opened", "bob", "codex", "main"),
            ("escalation.verdict", "bob", "codex", "main"),
            ("escalation.decided", "bob", "null", "main"),
        ]
        self.assertEqual([step for step in steps if step not in trail], [], trail)

        self.server.kill()
        [file] = (self.server.machine.root / "data").glob("*.db")
        with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
            # As if the events had come a month ago.
            self.assertGreater(database.execute("UPDATE events SET arrived = arrived - ?", [30 * DAY_MS]).rowcount, 0)
            self.server.start()
            old = "SELECT count(*) FROM events WHERE arrived < ts - ?"
            eventually("the events to be pruned", lambda: database.execute(old, [DAY_MS]).fetchone() == (0,))
        self.assertEqual(self.audit()[: len(trail)], trail)

    def test_a_written_decision_gives_review(self):
        first, second = self.escalate()
        second.resume()
        self.room.press("n")
        self.room.enter(DECISION)
        self.assertEqual(self.directives(first, second), ["review", "review"])
        self.assertEqual([field(agent, "resolution") for agent in (first, second)], [DECISION] * 2)

    def test_a_lease_that_one_agent_takes_refuses_the_others_edit_until_it_is_released(self):
        first = self.alice.agent(
            "claude",
            self.theirs,
            "Add a depth limit",
            mcp("claude", "fleet_acquire_lease", scope=TOUCHED, ttl_seconds=600),
            PAUSE,
            PAUSE,
        ).paused()
        change = edit(COMMON, BODY, NEW_BODY)
        second = self.bob.agent("codex", self.ours, "Guard against null", read(COMMON), change, change, PAUSE, change)
        self.assertEqual(second.paused().first_shown("has a lease on shallowCopy"), 2)
        self.assertNotIn(NEW_BODY, (self.ours / COMMON).read_text())
        self.assertEqual(len(self.bob.present(self.ours)), 2, "an agent's hooks and MCP server are one agent")

        first.add(mcp("claude", "fleet_release_lease", lease_id=field(first, "lease_id"))).resume().paused()
        second.resume().finished()
        self.assertIn(NEW_BODY, (self.ours / COMMON).read_text())
