"""From an edit until both sessions have mail on its conflict, and what foresight adds to a step."""

import os
import time
from pathlib import Path
from statistics import median

from benchmarks.report import Row, limited, ms
from benchmarks.sampling import word
from dia.live import file_warnings
from dia.worktrees.foresight import Foresight
from tests.support import eventually

# Worktrees, files in each, and the target in seconds.
SIZES = ((2, 500, 0.5), (20, 50_000, 3.0))
FILES_IN_FOLDER = 100


def _path(number):
    return f"part{number // FILES_IN_FOLDER}/file{number}.py"


def _edit(folder, number):
    Path(folder, _path(number)).write_text(f"name = 'file{number}'\nvalue = '{word()}'\n")


def _team(dia, worktrees, files):
    """Each worktree has a live session, a commit of its own and an uncommitted change."""
    for number in range(files):
        (dia.project / _path(number)).parent.mkdir(exist_ok=True)
        _edit(dia.project, number)
    dia.git("add", "-A")
    dia.git("commit", "-m", "Add the files")
    folders = {}
    for number in range(worktrees):
        session = f"worker-{number}"
        folders[session] = folder = dia.json(None, "wt", "create", session)["path"]
        dia.callback(os.close, dia.host(session))
        dia.json(session, "whoami", cwd=folder)
        _edit(folder, files - 1 - number)
        dia.git("commit", "-am", "Work", cwd=folder)
        _edit(folder, files // 2 - number)
    assert dia.json(None, "wt", "check", "--all")["conflicts"] == []
    return folders


def _collide(dia, folders, foresight, number):
    """Seconds until the conflict is known, for the step itself, and for the warning before the edit."""
    (first, first_folder), (second, second_folder), *_ = folders.items()
    _edit(first_folder, number)
    foresight.step(first, first_folder)
    foresight.wait()
    started = time.perf_counter()
    warning = file_warnings.touched(dia.store, second, second_folder, [_path(number)], edited=False)
    warned = time.perf_counter()
    assert "line 2" in warning
    _edit(second_folder, number)
    edited = time.perf_counter()
    foresight.step(second, second_folder)
    stepped = time.perf_counter()
    eventually(lambda: len(dia.notices(first)) == len(dia.notices(second)) == number + 1, 120)
    known = time.perf_counter()
    foresight.wait()
    return known - edited, stepped - edited, warned - started


def measure(bench):
    for worktrees, files, target in SIZES:
        dia, files = bench.dia(), max(SIZES[0][1], bench.scaled(files))
        folders, foresight = _team(dia, worktrees, files), Foresight(dia.store)
        taken = [_collide(dia, folders, foresight, number) for number in range(bench.count(11, 3))]
        known, stepping, warning = map(median, zip(*taken, strict=True))
        size = f"{worktrees} worktrees of {files:,} files"
        yield limited(Row(f"An edit, until its conflict is known: {size}", ms(known)), known, target, ms)
        yield Row(f"Starting that look, which is all that a step waits for: {size}", ms(stepping))
        yield Row(f"The first read of a file that another worktree changed: {size}", ms(warning))
