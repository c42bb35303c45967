"""What a test has the model do, in words that mean the same in every host."""

import json
import threading

from tests.hosts.harness.waiting import marker, until


class Step:
    def __init__(self, action, *args):
        self.action = action
        self.args = args
        self.id = marker("call").replace("-", "_")
        self.released = threading.Event()
        self.released.set()
        # The request that this step answers, and the first one that carries its result.
        self.request = None
        self.next_request = None

    def __repr__(self):
        return f"{self.action}{self.args}"

    def held(self):
        """The model keeps this answer back until `release()`."""
        self.released.clear()
        return self

    def release(self):
        self.released.set()

    def release_as(self, step):
        self.action, self.args = step.action, step.args
        self.release()

    def reached(self):
        return until(lambda: self.request, f"a request to answer with {self}")

    def finished(self):
        return until(lambda: self.next_request, f"the result of {self}")

    def result(self):
        return self.finished().results[self.id]

    def json(self):
        """The JSON in the result, without what the host puts around it."""
        text = self.result()
        for start, character in enumerate(text):
            if character in "[{":
                try:
                    return json.JSONDecoder().raw_decode(text, start)[0]
                except ValueError:
                    continue
        raise AssertionError(f"{self} gave no JSON: {text}")


def say(text=None):
    return Step("say", text or marker("said"))


def fail():
    """The model's API refuses the request, in a way that no host tries again."""
    return Step("fail")


def undecided():
    """A held step for `release_as`, when the test cannot know yet what the model should do."""
    return say().held()


def shell(command):
    return Step("shell", command)


def dia(*args):
    """The `dia` tool."""
    return Step("dia", *args)


def guarded():
    """A call that the person has to allow."""
    return Step("guarded", f"touch {marker('guarded')}")


def read(path):
    return Step("read", str(path))


def write(path, content):
    return Step("write", str(path), content)


def subagent(*steps):
    """Start a subagent that takes `steps`."""
    step = Step("subagent", marker("errand"))
    step.child_steps = steps
    return step
