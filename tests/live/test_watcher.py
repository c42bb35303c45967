"""The watcher when the file system misbehaves."""

import errno
import os
import shutil
import signal

import pytest

from dia import watch
from dia.live import moments, probe, watcher
from tests.support import eventually

# The default of fs.inotify.max_queued_events.
KERNEL_QUEUE = 16384


@pytest.fixture
def stage(machine):
    with probe.stage(str(machine.root)) as stage:
        yield stage


def wakes_for_mail(machine, stage):
    mail = machine.send("human", "a", os.urandom(4).hex())
    woken_for = stage.next_wake().notice.ids
    moments.woken(stage.store, "a")
    moments.idle(stage.store, "a")
    return woken_for == [mail["id"]]


@pytest.mark.parametrize("folder", ["collab/inbox/a", "collab/sessions", "collab/activity", "."])
def test_a_folder_that_is_deleted_is_made_and_watched_again(machine, stage, folder):
    stage.enter("a", str(machine.project))
    assert wakes_for_mail(machine, stage)
    shutil.rmtree(machine.root / folder, ignore_errors=True)
    eventually(lambda: [each["presence"] for each in machine.json(None, "who")] == ["idle"], 25)
    assert wakes_for_mail(machine, stage)
    assert wakes_for_mail(machine, stage)


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "inotify watch limit reached"), SystemError("FSEvents")]
)
def test_with_watches_used_up_or_denied_it_polls_and_says_so(machine, stage, monkeypatch, error):
    def used_up(*arguments, **options):
        raise error

    monkeypatch.setattr(watch.Observer, "schedule", used_up)
    stage.enter("a", str(machine.project))
    assert wakes_for_mail(machine, stage)
    assert stage.watches.is_polling
    eventually(lambda: any("polled" in problem for problem in stage.problems))


def test_mail_is_found_when_every_event_is_lost(machine, monkeypatch):
    monkeypatch.setattr(watch._Handler, "dispatch", lambda handler, event: None)
    monkeypatch.setattr(watcher, "SLOW_LOOK_SECONDS", 0.2)
    with probe.stage(str(machine.root)) as stage:
        stage.enter("a", str(machine.project))
        assert wakes_for_mail(machine, stage)
        assert wakes_for_mail(machine, stage)


def test_mail_is_found_after_the_kernels_queue_overflowed(machine, bridge):
    bridge.attach("a", "b")
    bridge.process.send_signal(signal.SIGSTOP)
    noise = [machine.root / "collab/inbox/b" / name for name in ("x", "y")]
    for file in noise:
        file.touch()
    for number in range(KERNEL_QUEUE + 10):
        os.utime(noise[number % 2])
    mail = machine.send("human", "a", "Hello")
    bridge.process.send_signal(signal.SIGCONT)
    assert bridge.next_wake()["ids"] == [mail["id"]]


def test_one_damaged_inbox_deafens_no_other(machine, stage):
    stage.enter("a", str(machine.project))
    stage.enter("b", str(machine.project))
    (machine.root / "collab/inbox/a/m-aaaaaaaa-1.json").write_text("{torn")
    os.mkfifo(machine.root / "collab/inbox/a/m-aaaaaaaa-2.json")
    assert wakes_for_mail(machine, stage)
    eventually(lambda: any("m-aaaaaaaa-1.json" in problem for problem in stage.problems))
