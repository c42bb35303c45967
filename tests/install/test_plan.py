"""Plans: conflicts, backups, failures half-way and killed runs."""

import errno
import itertools
import json
import os

import pytest

from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import File, Item, Key
from dia_install import apply
from dia_install.plan import digest
from tests.install.scratch import Machine, write

FILE_OPERATIONS = ("replace", "unlink", "fsync", "rmdir", "mkdir")


def needs_of(machine):
    return [
        File(machine.home / "host/plugins/dia.js", b"plugin"),
        File(machine.data / "bin/dia", b"script", executable=True),
        Key(machine.home / "host/config.json", ("delay",), 0),
        Item(machine.home / "other/patch.yml", (), {"id": "dia"}),
    ]


def machine_with_config(folder):
    folder.mkdir()
    machine = Machine(folder)
    write(machine.home / "host/config.json", '{"delay": 60}')
    # A run killed while it makes the folders above dia's own has nowhere to note them.
    machine.data.parent.mkdir()
    return machine


def fail_at(patch, number, fail):
    """Call `fail` in place of the file operation with that number."""
    counter = itertools.count()

    def watch(name):
        real = getattr(os, name)
        patch.setattr(os, name, lambda *args, **kw: fail() if next(counter) == number else real(*args, **kw))

    for name in FILE_OPERATIONS:
        watch(name)
    return counter


def killed_at(number, drafted):
    if (pid := os.fork()) == 0:
        try:
            fail_at(pytest.MonkeyPatch(), number, lambda: os._exit(9))
            apply.apply(drafted)
        finally:
            os._exit(0)
    return os.waitpid(pid, 0)[1] != 0


def test_undoing_removes_the_folders_that_dia_made_and_no_others(machine):
    (machine.home / "host").mkdir()
    machine.install(*needs_of(machine))
    assert os.access(machine.data / "bin/dia", os.X_OK)
    write(machine.home / "other/mine", "mine")
    machine.undo()
    assert set(machine.snapshot()) == {"host", "other", "other/mine"}


def test_a_home_reached_through_a_symlink_is_left_clean_too(machine):
    target = machine.home.rename(machine.folder / "volume")
    machine.home.symlink_to(target)
    machine.install(*needs_of(machine))
    machine.undo()
    assert list(target.iterdir()) == []


def test_all_conflicts_are_found_before_the_first_write(machine):
    first, second = write(machine.home / "a", "mine"), write(machine.home / "b", "mine")
    before = machine.snapshot()
    with pytest.raises(DiaError, match="E_CONFLICT") as refusal:
        machine.install(*needs_of(machine), File(first, b"dia"), File(second, b"dia"))
    assert str(first) in refusal.value.message
    assert str(second) in refusal.value.message
    assert machine.snapshot() == before


def test_force_backs_up_and_undoing_brings_the_users_file_back(machine):
    path, link = write(machine.home / "a", "mine"), machine.home / "link"
    write(machine.home / "a.dia-backup", "older")
    link.symlink_to(write(machine.home / "target", "linked"))
    before = machine.snapshot()
    machine.install(File(path, b"dia"), File(link, b"dia"), force=True)
    assert path.read_text() == link.read_text() == "dia"
    assert (machine.home / "a.dia-backup1").read_text() == "mine"
    assert (machine.home / "target").read_text() == "linked"
    machine.undo()
    assert machine.snapshot() == before


def test_an_edited_file_is_neither_overwritten_nor_removed(machine):
    path = machine.home / "a"
    machine.install(File(path, b"one"))
    machine.install(File(path, b"two"))
    write(path, "mine")
    with pytest.raises(DiaError, match="was edited"):
        machine.install(File(path, b"three"))
    assert machine.undo().notes == [f"Kept {path}, which was edited."]
    assert set(machine.snapshot()) == {"a"}


def test_an_equal_file_of_the_users_stays_theirs(machine):
    path = write(machine.home / "a", "same")
    machine.install(File(path, b"same"))
    machine.undo()
    assert path.read_text() == "same"


def test_force_takes_neither_a_folder_nor_another_owners_file(machine):
    machine.install(File(machine.home / "folder/a", b"one"), owner="first")
    for name, cause in (("folder/a", "belongs to first"), ("folder", "not a regular file")):
        with pytest.raises(DiaError, match=cause):
            machine.install(File(machine.home / name, b"two"), force=True)


def test_a_config_that_changes_while_the_person_decides_is_not_overwritten(machine):
    drafted = machine.draft("test", needs_of(machine))
    write(machine.home / "host/config.json", '{"new": 1}')
    before = machine.snapshot()
    with pytest.raises(DiaError, match="changed meanwhile"):
        apply.apply(drafted)
    assert machine.snapshot() == before


def test_the_digest_covers_what_is_written(machine):
    def digest_with(content):
        return digest(machine.draft("test", [File(machine.home / "a", content)]))

    assert digest_with(b"one") == digest_with(b"one") != digest_with(b"two")


def test_the_plan_shows_only_the_name_of_an_environment_variable(machine):
    (step,) = machine.draft("test", [Key(machine.home / "a.json", ("env",), {"TOKEN": "secret"})]).steps
    assert (step["key"], step["value"]) == (["env", "TOKEN"], None)


@pytest.mark.parametrize("undoing", [False, True])
def test_a_full_disk_at_any_point_is_rolled_back(tmp_path, undoing):
    def full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    refusals = 0
    for number in itertools.count():
        machine = machine_with_config(tmp_path / str(number))
        if undoing:
            machine.install(*needs_of(machine))
        before = machine.snapshot()
        drafted = machine.draft("test", None if undoing else needs_of(machine))
        with pytest.MonkeyPatch.context() as patch:
            counter = fail_at(patch, number, full)
            try:
                apply.apply(drafted)
            except DiaError as error:
                assert "No space left" in error.message
                assert machine.snapshot() == before
                refusals += 1
        if next(counter) <= number:
            break
    assert refusals > 10


@pytest.mark.parametrize("undoing", [False, True])
@pytest.mark.parametrize("edited", [False, True])
def test_a_run_killed_at_any_point_is_completed_by_the_next(tmp_path, undoing, edited):
    for number in itertools.count():
        machine = machine_with_config(tmp_path / str(number))
        config, needs = machine.home / "host/config.json", needs_of(machine)
        before = machine.snapshot()
        if undoing:
            machine.install(*needs)
        if not killed_at(number, machine.draft("test", None if undoing else needs)):
            break
        if edited:
            write(config, config.read_text().replace("}", ', "new": 1}'))
            before["host/config.json"] = (b'{"delay": 60, "new": 1}', config.stat().st_mode)
        if number % 2:
            machine.install(*needs)
            assert json.loads(config.read_text())["delay"] == 0
            assert (machine.home / "host/plugins/dia.js").read_text() == "plugin"
        machine.undo()
        assert machine.snapshot() == before, number
    assert number > 10


@pytest.mark.parametrize(("content", "code"), [("schema = ", "E_RECEIPTS"), ("schema = 2", "E_SCHEMA")])
def test_receipts_that_cannot_be_read_are_refused_and_kept(machine, content, code):
    lock = write(machine.data / "dia.lock", content)
    with pytest.raises(DiaError, match=code):
        machine.install(*needs_of(machine))
    assert lock.read_text() == content


def test_one_set_up_runs_at_a_time(machine, monkeypatch):
    monkeypatch.setattr(apply, "LOCK_WAIT_SECONDS", 0)
    with (
        apply.exclusive(machine.places),
        pytest.raises(DiaError, match="E_BUSY"),
        apply.exclusive(machine.places),
    ):
        pass
