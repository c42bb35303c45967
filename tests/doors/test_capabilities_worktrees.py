from tests.worktrees.team import Team


def exercise(dia, machine):
    team = Team(machine)
    dia("wt adopt", "--check", "true", "--guard")
    dia("wt create", "spare")
    for name in ("api", "web"):
        team.branch(name, 5)
    assert dia("wt check", "--all")["conflicts"]
    dia("wt list")
    dia("wt status", "api")
    dia("wt diff", "api")
    dia("wt gate", "api")
    dia("wt land", "api")
    assert dia("wt gate", "web")["conflicts"]
    assert dia("wt prune-merged")["kept"]
    dia("wt clean", "spare")
    dia("wt doctor")
