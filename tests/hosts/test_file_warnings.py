"""Agents that never run `dia claim` still hear when they step on each other."""

import pytest

from tests.hosts.harness.notices import WARNING
from tests.hosts.harness.steps import read, write
from tests.hosts.harness.waiting import marker


@pytest.mark.needs("mid-turn")
def test_edits_are_warned_about(world, host, check):
    branch, holder = marker("branch"), "holder"
    worktree = world.root / "worktree"
    world.git("worktree", "add", "-b", branch, str(worktree))

    def claim(name):
        reason = marker("reason")
        world.dia("claim", name, "--reason", reason, "--session", holder, cwd=worktree)
        return reason

    def edit(session, name):
        """Returns the request that follows the edit."""
        content = marker("content")
        step = session.run_allowed(write(world.project / name, content))
        assert content in (world.project / name).read_text()
        return step.finished()

    editor = host.open()

    with check("editing a file claimed in another worktree"):
        reason = claim("claimed.txt")
        assert not editor.has_heard(reason)
        text = edit(editor, "claimed.txt").text
        warning = text[text.rindex(WARNING) :]
        assert [word for word in (holder, branch, reason) if word not in warning] == []

    with check("the warning comes once"):
        assert edit(editor, "claimed.txt").text.count(reason) == 1

    if host.has_read_tool:
        with check("the warning comes already on reading, and then not again"):
            (world.project / "existing.txt").write_text("old\n")
            reason = claim("existing.txt")
            assert reason in editor.run(read(world.project / "existing.txt")).finished().text
            assert edit(editor, "existing.txt").text.count(reason) == 1

    with check("the second to edit an unclaimed file is told"):
        edit(editor, "shared.txt")
        rival = host.open()
        warnings_before = rival.requests[-1].text.count(WARNING)
        rival.run(read(world.project / "shared.txt"))
        text = edit(rival, "shared.txt").text
        assert text.count(WARNING) == warnings_before + 1
        assert editor.id[-6:] in text[text.rindex(WARNING) :]

    with check("and so is the first"):
        assert rival.id[-6:] in editor.turn().text
