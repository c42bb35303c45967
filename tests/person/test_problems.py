"""Who needs the person, in `status`, `who` and `peek`; and that each cure leaves fewer problems."""

import itertools
import re
import shlex
import time

import orjson
import pytest

from dia.core.mail import handling
from dia.core.sessions import activity
from dia.core.store.store import Store
from dia.core.work import overlap
from tests.person.support import as_person, at_terminal

MINUTE = 60


def report(machine, session, **facts):
    with activity.editing(machine.store, session) as state:
        state.update(facts)


def problems(machine):
    return machine.json(None, "status")["problems"]


def kinds(machine):
    return [problem["kind"] for problem in problems(machine)]


def cure_all(machine):
    """Runs each cure as `status` prints it."""
    while curable := [problem for problem in problems(machine) if problem["cure"]]:
        before = len(problems(machine))
        printed = re.search(r"(?m)^    dia (?:.*\\\n)*.*", machine.text(None, "status", "--all"))[0]
        assert shlex.split(printed.replace("\\\n", "")) == curable[0]["cure"]
        assert "--session" not in curable[0]["cure"] or curable[0]["cure"][-1] == "human"
        as_person(machine, *curable[0]["cure"][1:])
        assert len(problems(machine)) < before, curable[0]


@pytest.fixture
def api(machine):
    machine.register("lead")
    machine.host("api")
    report(machine, "api", since=time.time(), step_at=time.time())
    return machine


def test_an_approval_shows_everywhere_and_goes_by_itself(api):
    report(api, "api", state="busy", needs="approval", needs_detail="Bash", needs_since=time.time() - 120)
    (listed,) = (each for each in api.json(None, "who") if each["session_id"] == "api")
    assert (listed["presence"], listed["needs"], listed["needs_detail"]) == ("busy", "approval", "Bash")
    assert "approval 2m" in api.text(None, "who")
    assert 'api waits for your approval: "Bash"\n    Answer it in' in api.text(None, "status")
    api.seconds_ahead = 60 * MINUTE
    assert kinds(api) == ["approval"]
    api.seconds_ahead = 0
    report(api, "api", needs=None)
    assert kinds(api) == []


def test_an_error_is_cured_by_the_persons_word(api):
    report(api, "api", needs="error", needs_detail="rate_limit", needs_since=time.time())
    (problem,) = problems(api)
    assert at_terminal(api, *problem["cure"][1:]).returncode == 0
    assert kinds(api) == []
    # Nothing woke it.
    api.seconds_ahead = 2 * MINUTE
    assert kinds(api) == ["error"]


def test_an_ended_session_needs_nothing(api):
    report(api, "api", state="ended", needs="error")
    assert kinds(api) == []


def test_busy_with_no_step(api):
    report(api, "api", state="busy")
    for minutes, expected in ((29, []), (31, ["stalled"])):
        api.seconds_ahead = minutes * MINUTE
        assert kinds(api) == expected
    report(api, "api", step_at=api.store.now())
    assert kinds(api) == []


@pytest.mark.parametrize("debt", ["task", "reply"])
@pytest.mark.parametrize("waits", [None, "asks", "follows"])
def test_idle_with_work(api, debt, waits):
    if debt == "task":
        api.json("api", "task", "take", api.json("api", "task", "add", "Port it")["id"])
    else:
        api.ask("lead", "api")
        api.json("api", "in")
    if waits == "asks":
        api.ask("api", "@human")
    elif waits == "follows":
        api.json("api", "follow", api.json("lead", "task", "add", "Other")["id"])
    api.seconds_ahead = 9 * MINUTE
    assert kinds(api) == []
    api.seconds_ahead = 11 * MINUTE
    assert kinds(api) == ([] if waits else ["stalled"])
    cure_all(api)


@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize("change", [["escalated"], ["blocked", "--reason", "No key"]])
def test_an_escalated_or_blocked_task(api, change, is_live):
    task = api.json("lead", "task", "add", "Port it")["id"]
    api.json("api", "task", "take", task)
    api.json("api", "task", "status", task, "blocked")
    assert kinds(api) == []
    api.json("api", "task", "status", task, *change)
    if not is_live:
        api.end("api")
    assert kinds(api)[0] == "escalated"
    cure_all(api)


@pytest.mark.parametrize(
    ("creator", "expected"), [("lead", []), ("api", ["escalated"]), ("human", ["escalated"])]
)
def test_a_review_that_no_live_session_will_give(api, creator, expected):
    task = api.json(creator, "task", "add", "Port it")["id"]
    api.json("api", "task", "take", task)
    api.json("api", "task", "status", task, "review", "--evidence", "It ran")
    assert kinds(api) == []
    api.seconds_ahead = 11 * MINUTE
    assert kinds(api) == expected
    cure_all(api)


def test_a_question_that_met_an_empty_budget_stays_a_problem(api):
    handling.degrade(api.store, [api.ask("lead", "api")], "wake-budget")
    api.seconds_ahead = 5 * 60 * MINUTE
    assert kinds(api) == ["undeliverable"]
    cure_all(api)


def test_the_asker_does_not_adopt_its_own_question(api):
    asked = api.ask("lead", "api")
    api.end("api")
    cure_all(api)
    assert api.json(None, "show", asked)["to"]["session_id"] == "human"


def test_knotted_rings(machine):
    machine.register(*"abcd")
    tasks = {name: machine.json("a", "task", "add", name)["id"] for name in "abcd"}
    for first, second in itertools.permutations("abcd", 2):
        machine.ask(first, second)
        machine.json("a", "task", "link", tasks[first], "--depends", tasks[second])
    assert set(kinds(machine)) == {"deadlock", "cycle"}
    cure_all(machine)


def test_who_counts_what_no_model_has_seen(api):
    for number in range(6):
        api.send("lead", "api", f"Seen {number}")
    api.json("api", "in")
    api.ask("lead", "api", "--deadline", "1s")
    api.seconds_ahead = 5
    (listed,) = (each for each in api.json(None, "status")["sessions"] if each["session_id"] == "api")
    assert listed["new"] == 1


def test_who_names_title_task_and_folder(api):
    api.json("api", "whoami", "--name", "Orders")
    api.json("api", "task", "add", "Later", "--owner", "api")
    task = api.json("api", "task", "take", api.json("api", "task", "add", "Port it")["id"])["id"]
    assert re.search(rf"api +Orders +opencode +idle \d+s +0 +project +{task} Port it", api.text(None, "who"))


def test_an_agent_gets_no_text_of_others_mail(api):
    api.register("web")
    for to in ("api", "@human"):
        api.send("lead", to, "Body", "--deadline", "0", subject="Private matter")
    for words in (["status"], ["status", "--json"], ["peek", "api"], ["peek", "lead", "--json"]):
        assert "Private" not in api.tool("web", *words).text
        assert "Private" in api.tool("lead", *words).text
        assert "Private" in api.text(None, *words)


def test_peek(api):
    Store(api.store.outside.data).save(("glimpses",), "api", {"prompt": "Sesame one", "answer": "Sesame two"})
    task = api.json("api", "task", "take", api.json("api", "task", "add", "Port it")["id"])["id"]
    api.json("api", "claim", "src/a.py")
    owed, awaited = api.ask("lead", "api"), api.ask("api", "@human")
    text = api.text(None, "peek", "api")
    for fact in (
        task,
        "src/a.py",
        f"{owed} to lead",
        f"{awaited} from @human",
        "> Sesame one",
        "> Sesame two",
    ):
        assert fact in text
    by_agents = [
        api.tool("api", "peek", "api", "--json").text,
        api.run("peek", "api", "--json", env={"CLAUDECODE": "1"}).stdout,
        api.run("peek", "api", "--json", env={"DIA_SESSION_ID": "lead"}).stdout,
    ]
    for printed in by_agents:
        assert orjson.loads(printed)["tasks"]
        assert "Sesame" not in printed
    assert api.refusal(None, "peek", "@human").code == "E_USAGE"


def test_wildcard_claims_are_not_compared_in_pairs(machine, monkeypatch):
    for holder in "abcd":
        paths = [f"**/{holder}{n}.py" if n % 4 == 0 else f"src/{holder}/{n}.py" for n in range(500)]
        machine.json(holder, "claim", *paths)
    compared = []
    meets = overlap.overlap
    for module in ("dia.core.work.claims", "dia.core.work.overlap_index"):
        monkeypatch.setattr(f"{module}.overlap", lambda *pair: compared.append(pair) or meets(*pair))
    assert len(machine.json(None, "status")["claims"]) == 2000
    assert len(compared) < 20_000
