"""The rows of the command table that are about worktrees."""

from dia.commands.engine.model import Command, Effect, Param, command, switch

_NAME = Param("name", "a worktree's name, branch or path, or a task's id; by default this one", "optional")
_CHECK = Param("--check", "a shell command to run as well as the recorded check", metavar="CMD")


def _in_shell(name: str, handler: str, effect: Effect, summary: str, *params: Param) -> Command:
    return command(f"wt {name}", f"worktrees.{handler}", effect, summary, *params, needs=("machine",))


COMMANDS = (
    _in_shell(
        "create",
        "making:create",
        "writes",
        "Make a branch, and a worktree for it beside the repository",
        Param("name", "the branch's name"),
        Param(
            "--task", "the task that it is for, which then unblocks others once it has landed", metavar="ID"
        ),
        Param("--base", "where the branch starts; by default, at the default branch", metavar="REF"),
    ),
    command("wt list", "worktrees.looking:listing", "read-only", "List this repository's worktrees"),
    command(
        "wt status", "worktrees.looking:status", "read-only", "Describe a worktree and its conflicts", _NAME
    ),
    command(
        "wt check",
        "worktrees.looking:check",
        "read-only",
        "Find what would conflict between worktrees, committed or not; exit 1 if anything would",
        switch("--all", "every pair's conflicts, not only this worktree's", "everything"),
    ),
    command(
        "wt diff",
        "worktrees.looking:diff",
        "read-only",
        "Show what a worktree has changed, committed or not; the tool gives files and lines only",
        Param("name", "a session's address, or a worktree's name, branch or path", metavar="ADDRESS|NAME"),
        Param("path", "only this file or folder", "optional"),
    ),
    _in_shell(
        "gate",
        "landing:gate",
        "read-only",
        "Say whether a worktree is ready to land; exit 1 if not",
        _NAME,
        _CHECK,
    ),
    _in_shell(
        "land",
        "landing:land",
        "idempotent",
        "Merge a worktree's branch, check the result, and move the default branch to it",
        _NAME,
        switch("--squash", "as one new commit"),
        _CHECK,
    ),
    _in_shell(
        "clean",
        "making:clean",
        "writes",
        "Remove a worktree and its branch",
        Param("name", "a worktree's name, branch or path, or a task's id"),
        switch("--force", "even with unlanded or uncommitted work, or a live session in it"),
    ),
    _in_shell(
        "prune-merged",
        "making:prune_merged",
        "idempotent",
        "List the worktrees that have landed, or remove them",
        switch("--apply", "remove them"),
    ),
    _in_shell(
        "doctor", "making:doctor", "read-only", "Check the worktrees, and name the cure for each fault"
    ),
)
