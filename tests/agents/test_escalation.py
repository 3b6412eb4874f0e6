"""Two real Claude Code processes collide on one function, and one key picks the winner."""

import unittest

from steps import BODY, COMMON, NEW_BODY, NEW_SIGNATURE, PAUSE, SIGNATURE, edit, read
from world import Machine, Server

FIRST_TASK, SECOND_TASK = "Add a depth limit", "Guard against null"


class Escalation(unittest.TestCase):
    def worktrees(self):
        machine = Machine(self)
        repo = machine.package()
        machine.run(repo, "init", "--agent", "claude")
        return (machine, machine.worktree(repo, "depth")), (machine, machine.worktree(repo, "nulls"))

    def clones(self):
        server, alice, bob = Server(self), Machine(self, "alice"), Machine(self, "bob")
        origin = server.machine.package()
        sides = (alice, alice.clone(origin)), (bob, bob.clone(origin))
        for machine, clone in sides:
            machine.run(clone, "init", "--agent", "claude", *server.flags)
        return sides

    def collide(self, sides, key):
        (first_machine, first_repo), (machine, repo) = sides
        wide, narrow = machine.control_room(repo, 120, 40), machine.control_room(repo, 40, 20)
        first = first_machine.agent(
            "claude", first_repo, FIRST_TASK, read(COMMON), edit(COMMON, SIGNATURE, NEW_SIGNATURE), PAUSE
        ).paused()
        self.assertIn(NEW_SIGNATURE, (first_repo / COMMON).read_text())
        second = machine.agent("claude", repo, SECOND_TASK, read(COMMON), edit(COMMON, BODY, NEW_BODY))

        for room in (wide, narrow):
            room.shows("Class C", "shallowCopy", FIRST_TASK, SECOND_TASK)
        self.assertNotIn(NEW_BODY, (repo / COMMON).read_text())
        self.assertEqual(len(second.requests()), 2, "its edit is still at the gate")

        (wide if key == "b" else narrow).press(key)
        second.finished()
        first.resume().finished()
        self.assertEqual(NEW_BODY in (repo / COMMON).read_text(), key == "b")
        if key == "a":
            self.assertEqual(second.first_shown("This edit was not made"), 2)
            self.assertRegex(second.requests()[2], rf"Decided by \w+: .*{FIRST_TASK}.* goes first on shallowCopy")

    def test_in_worktrees_b_lets_the_edit_through(self):
        self.collide(self.worktrees(), "b")

    def test_in_worktrees_a_refuses_it_with_the_reason(self):
        self.collide(self.worktrees(), "a")

    def test_in_clones_b_lets_the_edit_through(self):
        self.collide(self.clones(), "b")

    def test_in_clones_a_refuses_it_with_the_reason(self):
        self.collide(self.clones(), "a")

    def test_with_no_control_room_it_parks_and_shows_the_person_the_command(self):
        (machine, first_repo), (_, repo) = self.worktrees()
        machine.agent(
            "claude", first_repo, FIRST_TASK, read(COMMON), edit(COMMON, SIGNATURE, NEW_SIGNATURE), PAUSE
        ).paused()
        change = edit(COMMON, BODY, NEW_BODY)
        second = machine.agent("claude", repo, SECOND_TASK, read(COMMON), change, PAUSE, change).paused()
        item = machine.item(repo, "escalation")["id"]
        self.assertEqual(second.first_shown("you are parked"), 2)
        self.assertIn(f"agentmash-tui decide {item} --winner a", second.printed())

        machine.run(repo, "decide", item, "--winner", "b")
        second.resume().finished()
        self.assertIn(NEW_BODY, (repo / COMMON).read_text())
        self.assertIsNone(second.first_shown("--winner"), "the command is for the person alone")
