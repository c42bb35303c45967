"""From a lead's tasks to landed code, in three hosts. The person only prompts once, approves, and lands."""

import subprocess

import pytest

from tests.hosts.harness.steps import Step, dia, read, say, shell, undecided, write
from tests.hosts.harness.waiting import until

SETTINGS = "HOST = 'localhost'\nPORT = {port}\nDEBUG = False\nRETRIES = {retries}\n"
COMMIT = "git -C {} commit -q -a -m Work"


def adding(title, role):
    return dia("task", "add", title, "--role", role, "--judge", "it is in settings.py", "--json")


def taking(role):
    return dia("task", "take", "--role", role)


def finishing(task, evidence):
    return dia("task", "done", task, "--evidence", evidence)


def on_waking(session):
    """The first step of the session's next turn, which nobody prompts."""
    session.script(step := undecided())
    return step


def go_on(session, waiting, *steps):
    """Takes these steps in place of the held one, and returns another held one."""
    waiting.reached()
    session.script(*steps[1:], following := undecided())
    waiting.release_as(steps[0])
    for step in (waiting, *steps[1:]):
        session.answer_permission(step) if step.action == "guarded" else session.allow(step)
    following.reached()
    return following


def rest(session, waiting):
    """Ends the turn, and returns the first step of the next."""
    next_turn = on_waking(session)
    waiting.release_as(say())
    return next_turn


def wait_for_conflict(world, session):
    """The model thinks for as long as dia takes to look. `log` marks nothing."""
    until(lambda: "Conflict" in world.dia("log", "--to", session.id).stdout, "the conflict")


def land_from(board, branch):
    board.wait_for("l land")
    board.press("l")
    board.wait_for("Land it")
    board.press("Enter")
    board.wait_for(f"Landed {branch} on main")
    board.press("Escape")


def test_three_tasks_go_from_a_lead_to_the_default_branch(world, check):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=world.project, env=world.env, text=True).strip()

    (world.project / "settings.py").write_text(SETTINGS.format(port=80, retries=1))
    for setting, value in (("name", "Test"), ("email", "test@example.invalid")):
        git("config", f"user.{setting}", value)
    git("add", ".")
    git("commit", "-m", "Add the settings")
    start, web_folder = git("rev-parse", "main"), world.root / "web"
    git("worktree", "add", "-q", "-b", "web", str(web_folder))
    api_folder, docs_folder = (world.root / f"project-worktree--{name}" for name in ("api", "docs"))
    hosts = [world.host(name) for name in ("opencode1", "claude", "codex")]
    world.enable()
    world.dia("wt", "adopt", "--check", "python3 settings.py")

    with check("workers that find no task go to sleep"):
        # One makes its own worktree later, and edits it from the main checkout. The other starts in one.
        api = hosts[1].open(first := taking("api"))
        web = hosts[2].open(second := taking("web"), cwd=web_folder)
        assert "You will be woken" in first.result() and "You will be woken" in second.result()
        api_next, web_next = on_waking(api), on_waking(web)

    with check("the lead adds three tasks, and each worker is woken for its own"):
        lead = hosts[0].start()
        added = [adding("Move the port", "api"), adding("Retry more", "web")]
        lead.prompt(*added, lead_next := undecided())
        port, retry = (step.json()["id"] for step in added)
        later = dia("task", "add", "Debug", "--role", "api", "--judge", "on", "--depends", port)
        lead_next = rest(lead, go_on(lead, lead_next, later))
        assert f"{port} is ready" in api_next.reached().text
        assert f"{retry} is ready" in web_next.reached().text

    with check("their edits collide, and both are told the file and the line before either commits"):
        making = shell(f"dia wt create api --task {port}")
        editing = shell(f"sed -i s/80/8080/ {api_folder}/settings.py")
        api_next = go_on(api, api_next, taking("api"), making, editing)
        editing = write(web_folder / "settings.py", SETTINGS.format(port=3000, retries=3))
        web_next = go_on(web, web_next, taking("web"), editing)
        for session in (api, web):
            wait_for_conflict(world, session)
        api_next, web_next = go_on(api, api_next, dia("whoami")), go_on(web, web_next, dia("whoami"))
        assert "api and web conflict in settings.py: line 2 in api; line 2 in web" in api_next.request.text
        assert "web and api conflict in settings.py: line 2 in web; line 2 in api" in web_next.request.text
        assert git("rev-parse", "api", "web").split() == [start, start]

    with check("the lead is woken to review, and its rejection wakes the worker"):
        mending = write(web_folder / "settings.py", SETTINGS.format(port=80, retries=3))
        committing = Step("guarded", COMMIT.format(web_folder))
        web_next = rest(web, go_on(web, web_next, mending, committing, finishing(retry, "three retries")))
        assert "three retries" in lead_next.reached().text
        lead_next = rest(
            lead, go_on(lead, lead_next, dia("task", "reject", retry, "--reason", "Make it five"))
        )
        assert "Make it five" in web_next.reached().text

    with check("it is done again, and so is the other"):
        mending = write(web_folder / "settings.py", SETTINGS.format(port=80, retries=5))
        committing = Step("guarded", COMMIT.format(web_folder))
        rest(web, go_on(web, web_next, mending, committing, finishing(retry, "five retries")))
        assert "five retries" in lead_next.reached().text
        go_on(lead, lead_next, dia("task", "accept", retry)).release_as(say())
        asking = taking("api")
        api_next = go_on(api, api_next, shell(COMMIT.format(api_folder)), finishing(port, "8080"), asking)
        assert f"Waiting for {port}" in asking.result()
        api_next = rest(api, api_next)

    with check("the person lands two from the board, which wakes a worker for the third"):
        board = world.tmux.open("board", [world.bin / "dia", "board"], world.project, world.env)
        board.wait_for("2 to land")
        board.press("5")
        assert api_next.request is None
        land_from(board, "api")
        board.wait_for("1 to land")
        land_from(board, "web")
        (third,) = (task["id"] for task in world.dia_json("task", "list"))
        assert f"{third} is ready" in api_next.reached().text

    with check("and then the third"):
        making = shell(f"dia wt create docs --task {third}")
        editing = shell(f"sed -i s/False/True/ {docs_folder}/settings.py")
        steps = (taking("api"), making, editing, shell(COMMIT.format(docs_folder)), finishing(third, "on"))
        rest(api, go_on(api, api_next, *steps))
        board.wait_for("1 to land")
        land_from(board, "docs")

    landed = SETTINGS.format(port=8080, retries=5).replace("False", "True")
    assert (world.project / "settings.py").read_text() == landed
    assert [task["status"] for task in world.dia_json("task", "list", "--all")] == ["accepted"] * 3
    assert world.dia_json("status")["unlanded"] == []


@pytest.mark.needs("mid-turn")
def test_each_host_hears_of_another_worktrees_lines_and_of_a_conflict_made_by_its_shell(world, host):
    (world.project / "settings.py").write_text(SETTINGS.format(port=80, retries=1))
    world.git("add", ".")
    world.git("commit", "-m", "Add the settings")
    folder = world.root / "project-worktree--peer"
    world.dia("wt", "create", "peer")
    world.dia("whoami", "--session", "peer", cwd=folder)
    (folder / "settings.py").write_text(SETTINGS.format(port=3000, retries=1))
    world.dia("wt", "check")
    session = host.open()
    if host.has_read_tool:
        assert (
            'has changed line 2 of "settings.py"'
            in session.run(read(world.project / "settings.py")).finished().text
        )
    session.prompt(waiting := undecided())
    waiting = go_on(session, waiting, shell("sed -i s/80/8080/ settings.py"))
    wait_for_conflict(world, session)
    assert (
        "main and peer conflict in settings.py: line 2" in go_on(session, waiting, dia("whoami")).request.text
    )


@pytest.mark.parametrize(("name", "options"), [("codex", {}), ("claude", {"sandbox": True})])
def test_a_sandboxed_shell_can_check_and_is_refused_a_landing_before_it_starts(world, name, options):
    host = world.host(name, **options)
    world.enable()
    folder = world.root / "project-worktree--work"
    world.dia("wt", "create", "work")
    (folder / "new.py").write_text("work\n")
    world.git("-C", str(folder), "add", ".")
    world.git("-C", str(folder), "commit", "-m", "Work")
    session = host.open()
    assert "No conflicts." in session.run_allowed(shell("dia wt check --all")).result()
    refusal = session.run_allowed(shell("dia wt land work")).result()
    assert "E_READONLY" in refusal and "Nothing was changed" in refusal
    assert not (world.project / "new.py").exists() and not (world.project / ".git/dia").exists()
