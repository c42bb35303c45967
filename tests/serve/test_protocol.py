import pytest

from tests.support import eventually


def test_greeting(bridge):
    bridge.write({"protocol": "dia/1", "format": "json", "request_id": "0"})
    response = bridge.next_response()
    assert (response["request_id"], response["ok"]) == ("0", True)
    assert response["result"] == {"protocol": "dia/1", "format": "json"}


@pytest.mark.parametrize("hello", [{"protocol": "dia/2"}, {"protocol": "dia/1", "format": "xml"}])
def test_an_unsupported_greeting_ends_the_connection(bridge, hello):
    bridge.write(hello)
    assert bridge.next_response()["error"]["code"] == "E_UNSUPPORTED"
    assert bridge.process.wait(10) == 1


def test_a_bad_line_gets_one_failure_and_the_next_is_served(bridge):
    bad_params = {"command": "attach", "params": {"session": "a", "host": "x", "cwd": "relative"}}
    for line in (
        b"{oops",
        b"[1]",
        b"\xff",
        b'"' + b"x" * (3 << 20) + b'"',
        {},
        {"command": "dance"},
        bad_params,
    ):
        bridge.write(line)
        response = bridge.next_response()
        assert not response["ok"]
        assert set(response["error"]) == {"code", "message", "hint"}
    assert bridge.run("a", "whoami")["ok"]


def test_run_gives_what_the_shell_gives(machine, bridge):
    machine.register("a", "b")
    machine.send("b", "a", "Hello", "--kind", "question")
    first = bridge.run("a", "in")
    assert (first["command"], first["exit"], first["truncated"]) == ("in", 0, False)
    assert first["next"] == [f"dia reply {first['result'][0]['id']} --body …"]
    second, third = bridge.run("a", "in"), bridge.run("a", "in")
    assert second["result"] == machine.json("a", "in")
    assert first["revision"] != second["revision"] == third["revision"]
    assert bridge.run("a", "who")["text"] == machine.text("a", "who")


@pytest.mark.parametrize(
    "words",
    [
        "in --session other",
        "in --session=other",
        "in --gc",
        "out --to a --subject s --body-file /etc/hostname",
        "out --to a --subject s --body-f /etc/hostname",
        "out --to a --subject s --body -",
        "claims --staged",
        "gc",
        "watch",
        "msg migrate",
        "collab enable --yes",
        "kit add .",
        "serve --stdio",
    ],
)
def test_the_tool_refuses_what_is_not_on_its_list(machine, bridge, words):
    machine.register("a")
    assert bridge.run("a", *words.split())["error"]["code"] == "E_USAGE"
    assert machine.json("a", "in") == []


def test_a_wait_holds_up_no_other_request_and_its_answer_wakes_nobody(machine, bridge):
    bridge.attach("a")
    machine.register("b")
    asked = machine.send("a", "b", "Well?", "--kind", "question")
    waiting = bridge.post("run", "a", cwd=bridge.cwd, args=["wait", asked["id"]])
    assert bridge.run("a", "whoami")["ok"]
    eventually(lambda: list((machine.root / "collab/waits").glob("*")))
    answer = machine.json("b", "reply", asked["id"], "--body", "Yes")
    response = bridge.next_response()
    assert (response["request_id"], response["result"]["body"]) == (waiting, "Yes")
    assert bridge.stays_asleep()
    assert machine.json(None, "show", answer["id"])["state"] == "delivered"


def test_a_cancelled_wait_leaves_its_answer_to_be_delivered(machine, bridge):
    bridge.attach("a")
    machine.register("b")
    asked = machine.send("a", "b", "Well?", "--kind", "question")
    bridge.post("run", "a", cwd=bridge.cwd, args=["wait", asked["id"]])
    bridge.ok("cancel", "a")
    answer = machine.json("b", "reply", asked["id"], "--body", "Yes")
    assert bridge.next_wake()["ids"] == [answer["id"]]


def test_an_odd_host_id_is_mapped_and_given_back(machine, bridge):
    bridge.attach("../odd id:1")
    (listed,) = machine.json(None, "who")
    in_shell = machine.run("whoami", env={"DSH_SESSION_ID": "../odd id:1"})
    assert listed["session_id"] in in_shell.stdout
    machine.send("human", listed["session_id"], "Hello")
    assert bridge.next_wake()["session"] == "../odd id:1"


def test_a_subagent_acts_as_its_parent_and_marks_nothing(machine, bridge):
    bridge.attach("parent", busy=True)
    bridge.ok("subagent", "child", parent="parent")
    bridge.attach("child")
    mail = machine.send("human", "parent", "Hello")
    assert bridge.ok("step", "child")["text"] == ""
    assert [each["id"] for each in bridge.run("child", "in")["result"]] == [mail["id"]]
    assert bridge.run("child", "whoami")["result"]["session_id"] == "parent"
    assert machine.json(None, "show", mail["id"])["state"] == "pending"
    assert [each["session_id"] for each in machine.json(None, "who")] == ["parent"]


@pytest.mark.parametrize("end", [lambda process: process.stdin.close(), lambda process: process.kill()])
def test_sessions_end_with_their_bridge(machine, bridge, end):
    bridge.attach("a")
    assert machine.json(None, "who")[0]["presence"] == "idle"
    end(bridge.process)
    bridge.process.wait(10)
    assert machine.send("human", "a", "Hello")["delivery"]["mode"] == "ended"
    assert machine.json(None, "who") == []


def test_a_second_watcher_takes_over_when_the_first_leaves(machine, start_bridge):
    first, second = start_bridge(), start_bridge()
    first.attach("a")
    second.attach("a")
    first.ok("detach", "a")
    machine.send("human", "a", "Hello")
    assert second.next_wake()["session"] == "a"
    assert machine.json(None, "who")[0]["presence"] == "idle"
