"""Every command gives the same result on file systems that are unlike Linux's own."""

import errno
import os
import shutil
from contextlib import contextmanager
from unittest import mock

import orjson
import pytest

from tests.faults import scene
from tests.support import contents


@contextmanager
def without_hard_links(machine):
    with mock.patch.object(os, "link", side_effect=OSError(errno.EPERM, "Operation not permitted")):
        yield


@contextmanager
def backed_up_with_hard_links(machine):
    backup = machine.root.with_name("backup")
    shutil.copytree(machine.root, backup, copy_function=os.link)
    before = contents(backup)
    yield
    assert contents(backup) == before
    shutil.rmtree(backup)


@contextmanager
def losing_each_race_to_create(machine):
    """As on macOS: the other process has made the file, and this one is told that there is none."""
    real, lost = os.open, set()

    def racing(name, flags, *mode, dir_fd=None):
        if flags & os.O_CREAT and not flags & os.O_EXCL and dir_fd is not None:
            lost.symmetric_difference_update([name])
            if name in lost:
                os.close(real(name, flags, *mode, dir_fd=dir_fd))
                raise FileNotFoundError(errno.ENOENT, "No such file or directory")
        return real(name, flags, *mode, dir_fd=dir_fd)

    with mock.patch.object(os, "open", racing):
        yield


@pytest.mark.parametrize("line", scene.WRITING, ids=lambda line: line[:40])
def test_each_change_has_its_usual_effect(busy, line):
    def run():
        outcome = busy.outcome(*scene.words(busy, line))
        return outcome if isinstance(outcome, str) else "done", scene.facts(busy)

    usual = run()
    for oddity in (without_hard_links, backed_up_with_hard_links, losing_each_race_to_create):
        busy.reset()
        with oddity(busy):
            assert run() == usual, oddity.__name__


def test_racing_writers_lose_nothing_after_a_backup_with_hard_links(machine):
    machine.json("first", "claim", "a.py")
    with backed_up_with_hard_links(machine):
        results = machine.race([[(f"s{number}", "claim", "a.py")] for number in range(8)])
    assert sorted(len(result["overlaps"]) for (result,) in results) == list(range(1, 9))
    lines = (machine.root / "collab/claims.jsonl").read_bytes().splitlines()
    assert len({orjson.loads(line)["holder"] for line in lines}) == 9


def test_a_session_starts_though_it_loses_each_race_to_create(machine):
    with losing_each_race_to_create(machine):
        lock = machine.host("web")
    assert [session["session_id"] for session in machine.json(None, "who")] == ["web"]
    os.close(lock)
