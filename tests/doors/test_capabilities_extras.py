"""Notes, outside commands, dependencies and updating, against their schemas."""

from tests.install.scratch import write


def exercise(dia, machine):
    write(machine.project / "knowledge/a.md", "---\ntags: x\nreview_by: 2020-01-01\n---\n[needle](gone.md)")
    write(machine.project / "knowledge/b.md", "---\n")
    write(machine.home / "bin/dia-hello", "#!/bin/sh\n").chmod(0o755)
    machine.env["PATH"] += f":{machine.home}/bin"
    for name, *words in (
        ("index",),
        ("search", "needle"),
        ("query", "tags=x"),
        ("get", "a"),
        ("path",),
        ("lint",),
        ("review",),
    ):
        assert dia(f"kb {name}", *words)
    dia("deps record", "--id", "git", "--kind", "tool", "--version", "2", "--resolved", "command:git")
    assert dia("deps list")
    assert dia("cmd")
    # With no git on the PATH, this asks no remote.
    machine.env["PATH"] = str(machine.home)
    assert dia("update", "--check")["state"] == "unknown"
