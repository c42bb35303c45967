"""The person is told once, of nothing private, and no agent waits for it."""

import os
import subprocess
from pathlib import Path

import pytest

from dia.core.mail import intents, mailbox, sending
from dia.core.sessions import activity
from dia.core.store import locks
from dia.notify import causes, noticing, notifiers, settings, telling
from dia.notify.wording import Notification
from dia_install.doctor import notifications
from tests.support import contents, eventually

AWKWARD = """-u "it's" <b>bold</b> &amp; $(touch pwned) `id` \\n %s 中文"""


@pytest.fixture(autouse=True)
def no_real_desktop(monkeypatch):
    for name in ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


def is_telling(machine):
    store = machine.store
    return locks.is_held(settings.records(store), settings.FOLDER, f"{causes.record_name(store)}.lock")


def settle(machine):
    """After this, nothing more comes."""
    eventually(lambda: not is_telling(machine), 30)


def ask(machine, subject, **options):
    words = ("out", "--to", "@human", "--kind", "question", f"--subject={subject}", "--body", "A secret body")
    assert machine.run(*words, "--session", "api", **options).returncode == 0


def land(machine, subject, sender="api"):
    """Mail from a sandbox, whose sender can notify nobody."""
    sending.post(
        machine.store, intents.telling("human", subject, "A secret body", subject) | {"sender": sender}
    )


def test_one_question_makes_one_notification_with_three_watchers(machine, desktop, phone, start_bridge):
    machine.json(None, "notify", "add", phone.url)
    for name in ("api", "web", "db"):
        start_bridge(env=desktop.env).attach(name)
    ask(machine, AWKWARD, env=desktop.env)
    eventually(lambda: phone.received and desktop.shown(), 30)
    settle(machine)
    expected = [(f"api asks: {AWKWARD}", "See dia status, or dia board.")]
    assert desktop.shown() == phone.received == expected
    assert not list(machine.root.parent.rglob("pwned")) and not Path("/pwned").exists()


def test_with_no_watcher_the_sender_notifies(machine, desktop):
    ask(machine, "Ship it?", env=desktop.env)
    assert eventually(desktop.shown, 30)[0][0] == "api asks: Ship it?"


def test_a_burst_is_one_and_its_markup_is_text(machine, desktop):
    for number in range(7):
        land(machine, f"{number} <b>&</b> \\n")
    ask(machine, "Last", env=desktop.env)
    ((title, body),) = eventually(desktop.shown, 30)
    assert title == "8 things need you"
    assert body.splitlines()[0].endswith("&lt;b&gt;&amp;&lt;/b&gt; \\n")
    assert body.splitlines()[-1] == "and 3 more"


def test_a_notifier_that_hangs_holds_up_neither_the_sender_nor_the_next_one(machine, phone):
    machine.json(None, "notify", "add", f"{phone.url}/hang?rto=100")
    for count, subject in enumerate(("First", "Second"), 1):
        ask(machine, subject)
        eventually(lambda count=count: len(phone.received) == count, 30)
    assert not phone.ending.is_set()


@pytest.mark.parametrize(("path", "reason"), [("refuse", "403"), ("hang?rto=100", "no answer")])
def test_doctor_shows_a_failure_until_it_works(machine, phone, monkeypatch, path, reason):
    monkeypatch.setattr(notifiers, "PATIENCE_SECONDS", 20 if path == "refuse" else 0.5)
    machine.json(None, "notify", "add", f"{phone.url}/{path}")
    assert machine.execute(None, "notify", "test").exit_code == 1
    (finding,) = notifications.check(machine.store).findings
    assert reason in finding.problem
    machine.json(None, "notify", "remove", "1")
    machine.json(None, "notify", "add", phone.url)
    monkeypatch.setattr(notifiers, "PATIENCE_SECONDS", 20)
    assert machine.execute(None, "notify", "test").exit_code == 0
    assert notifications.check(machine.store).findings == []


@pytest.fixture
def told(machine, monkeypatch):
    """What would be sent. The telling runs in this process, and with no pauses."""
    sent = []
    with settings.editing(machine.store) as chosen:
        chosen["urls"] = ["json://127.0.0.1:9"]

    def tell(store, session_ids):
        lines, standing = telling._untold(store, session_ids)
        causes.remember(store, standing)
        sent.extend(lines)
        return True

    monkeypatch.setattr(noticing, "_start_telling", tell)
    return sent


def need(machine, what, detail):
    with activity.editing(machine.store, "api") as state:
        state.update(needs=what, needs_detail=detail, needs_since=machine.store.now())


def test_an_approval_is_told_once_it_has_stood_and_an_error_at_once(machine, told):
    machine.host("api")
    need(machine, "approval", "Bash")
    assert 0 < noticing.look(machine.store, ["api"]) <= causes.APPROVAL_SECONDS
    assert told == []
    machine.seconds_ahead = 11
    for _ in range(2):
        assert noticing.look(machine.store, ["api"]) is None
    need(machine, "error", "rate_limit")
    noticing.look(machine.store, ["api"])
    assert told == ["api waits for your approval (Bash)", "api stopped on an error (rate_limit)"]


def test_no_text_that_came_from_a_body(machine, told):
    machine.register("web")
    machine.json("api", "out", "--to", "@human", "--body", "The secret is 42")
    machine.send("api", "@human", "The secret is 43\nand more", subject="The secret is 43")
    machine.json("api", "out", "--to", "web", "--body", "The secret is 44", "--deadline", "0")
    asked = machine.json("human", "out", "--to", "web", "--body", "The secret is 45", "--kind", "question")
    machine.json("web", "reply", asked["id"], "--body", "The secret is 46")
    machine.json(None, "status")
    noticing.look(machine.store)
    assert len(told) == len(mailbox.inbox(machine.store, "human")) == 4
    assert "secret" not in " ".join(told)


def test_off_is_off(machine, told):
    machine.json(None, "notify", "off")
    machine.ask("api", "@human")
    assert told == []
    machine.json(None, "notify", "on")
    noticing.look(machine.store)
    assert told == ["api asks: Subject"]


def test_a_scratch_home_with_no_desktop_starts_nothing(machine, monkeypatch):
    monkeypatch.setattr(subprocess, "run", None)
    land(machine, "Hello")
    assert noticing.look(machine.store) is None
    assert settings.channels(machine.store) == []


def test_only_the_person_chooses_where_they_go_and_secrets_stay_hidden(machine):
    url = "ntfys://user:hunter2@ntfy.example.invalid/my-private-topic"
    refused = machine.run("notify", "add", url, env={"CLAUDECODE": "1"})
    assert "E_NOT_PERSON" in refused.stderr
    assert machine.tool("api", "notify", "add", url).error
    assert machine.refusal(None, "notify", "add", "nonsense").code == "E_USAGE"
    for _ in range(2):
        listed = machine.text(None, "notify", "add", url)
    assert listed.endswith("\n1  ntfys://ntfy…ic")
    assert os.stat(f"{machine.store.outside.config}/notify.json").st_mode & 0o077 == 0
    assert not [name for name, data in contents(machine.root).items() if b"hunter2" in data]
    assert machine.refusal(None, "notify", "remove", "2").code == "E_NOT_FOUND"
    assert machine.json(None, "notify", "remove", url)["channels"] == []


def test_on_macos_the_text_is_an_argument_of_a_fixed_script():
    command = notifiers.desktop_command(Notification(AWKWARD, "Body"), "darwin")
    assert command[-3:] == ["--", AWKWARD, "Body"]
    assert AWKWARD not in " ".join(command[:-2])


def test_watchers_tell_once_of_mail_from_a_sandbox_and_of_an_error(machine, desktop, start_bridge):
    bridges = {name: start_bridge(env=desktop.env) for name in ("api", "web", "db")}
    for name, bridge in bridges.items():
        bridge.attach(name)
    land(machine, "Ship it?")
    eventually(desktop.shown, 30)
    bridges["web"].ok("needs", "web", what="error", detail="rate_limit")
    eventually(lambda: len(desktop.shown()) > 1, 30)
    settle(machine)
    titles = [title for title, _ in desktop.shown()]
    assert titles == ["api writes: Ship it?", "web stopped on an error (rate_limit)"]
