import os
import signal

import pytest

from tests.support import eventually


@pytest.mark.parametrize("line", ["in", "in --json", "wait", "watch"])
def test_a_closed_pipe_ends_quietly_and_marks_nothing(busy, line):
    reader, writer = os.pipe()
    os.close(reader)
    process = busy.start(*line.split(), "--session", "web", stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)
    assert busy.json(None, "show", busy.names["asked"])["state"] == "pending"


def test_output_to_a_full_disk_is_an_error_and_marks_nothing(busy):
    with open("/dev/full", "wb") as full:
        process = busy.start("in", "--session", "web", stdout=full)
    assert process.communicate()[1].startswith(b"E_IO")
    assert busy.json(None, "show", busy.names["asked"])["state"] == "pending"


def test_ctrl_c_ends_a_wait_quietly_and_frees_the_answer(busy):
    # A test runner in the background passes on an ignored SIGINT, but not a handled one.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = busy.start("wait", busy.names["asked"], "--session", "api")
    signal.signal(signal.SIGINT, earlier)
    eventually(lambda: list(busy.root.glob("collab/waits/*")), 60)
    process.send_signal(signal.SIGINT)
    assert (*process.communicate(), process.returncode) == (b"", b"", 130)
    answer = busy.json("web", "reply", busy.names["asked"], "Yes")["id"]
    assert answer in busy.text("api", "wait", "--timeout", "0")
