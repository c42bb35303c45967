import os
import subprocess
import time

import pytest

from dia.core.mail import mailbox
from dia.core.upkeep import audit
from dia.core.work import tasks
from tests.soak.crowd import Crowd
from tests.support import eventually

SESSIONS = [f"session-{number:02}" for number in range(50)]
MESSAGES = int(os.environ.get("DIA_SOAK_MESSAGES", 20_000))
BRIDGES = 10
WORKERS = ("worker-a", "worker-b")


def kilobytes(process):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)]))


def open_mail(machine):
    """Nobody reads the person's inbox, where notices of spent wake budgets go."""
    return [message for session in SESSIONS for message in mailbox.inbox(machine.store, session)]


def process_groups():
    return set(map(int, subprocess.check_output(["ps", "-A", "-o", "pgid="]).split()))


@pytest.mark.timeout(3600)
def test_nothing_is_lost_or_stuck_among_kills(machine, capsys):
    machine.register(*SESSIONS, *WORKERS)
    crowd, started, memory = Crowd(machine, SESSIONS, MESSAGES), time.monotonic(), []

    def until(condition, seconds):
        while not condition() and not crowd.problems and (seconds := seconds - 0.5) > 0:
            time.sleep(0.5)
        assert crowd.problems == []

    try:
        for number in range(BRIDGES):
            # The first bridge is spared, so that its memory shows the whole run.
            crowd.go(crowd.host, SESSIONS[number::BRIDGES], "bridge" if number else None)
        eventually(lambda: len(crowd.mortal) == BRIDGES - 1, 60)
        for work in (
            *[crowd.tool_sender] * 3,
            crowd.shell_sender,
            crowd.reader,
            crowd.collector,
            crowd.killer,
        ):
            crowd.go(work)
        for worker in WORKERS:
            crowd.go(crowd.worker, worker)
        for quarter in range(1, 5):
            until(lambda quarter=quarter: len(crowd.confirmed) >= MESSAGES * quarter / 4, 800)
            memory.append(kilobytes(crowd.hosts[SESSIONS[0]]))
        until(lambda: not open_mail(machine), 120)
        crowd.stop()
        left_over = process_groups() & {process.pid for process in crowd.processes}
    finally:
        crowd.stopping.set()
        for process in crowd.processes:
            process.kill()
    added = {task_id for task_ids in crowd.tasks.values() for task_id in task_ids}
    with capsys.disabled():
        seconds = time.monotonic() - started
        print(f"\n{len(crowd.confirmed)} messages and {len(crowd.replies)} replies in {seconds:.0f} s")
        print(f"{len(added)} tasks, each found by a search")
        print(f"kills {dict(crowd.kills)}; one bridge's kB at each quarter {memory}")
    assert crowd.problems == []
    assert len(crowd.confirmed) == MESSAGES
    assert crowd.seen == {number: {sent} for number, sent in crowd.confirmed.items()}
    assert len(crowd.replies) == len(range(0, MESSAGES, 10))
    assert open_mail(machine) == []
    recorded = {task["id"]: task for task in tasks.listed(machine.store, finished=True)}
    assert added and added <= recorded.keys()
    assert len({task["title"] for task in recorded.values()}) == len(recorded)
    assert all(task["evidence"] in (None, task["owner"]) for task in recorded.values())
    assert audit.damage(machine.store) == []
    assert [
        line for line in (machine.home / "bridges.log").read_text().splitlines() if "E_BUSY" not in line
    ] == []
    assert left_over == set()
    assert memory[-1] < memory[0] * 1.1
