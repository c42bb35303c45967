"""The task commands that review, edit and import."""

from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks.cases import api, case
from benchmarks.sampling import sentence, word


def _in_review(scene):
    task = scene.me.add_task(sentence())["id"]
    return scene.me.set_task_status(task, "review")["id"]


def _dropped_from(scene, task_id):
    """Returns the status that it had."""
    status = scene.me.task(task_id)["status"]
    scene.me.set_task_status(task_id, "dropped")
    return status


@case("task accept")
def accept_task(scene, run):
    task = _in_review(scene)
    run("task", "accept", task, api=api("accept_task", task))
    assert scene.me.task(task)["status"] == "accepted"


@case("task reject")
def reject_task(scene, run):
    task, reason = _in_review(scene), sentence()
    run("task", "reject", task, "--reason", reason, api=api("reject_task", task, reason))
    assert _dropped_from(scene, task) == "rejected"


@case("task release")
def release_task(scene, run):
    task = _in_review(scene)
    run("task", "release", task, api=api("release_task", task))
    assert _dropped_from(scene, task) == "todo"


@case("task edit")
def edit_task(scene, run):
    task, title = scene.me.add_task(sentence())["id"], sentence()
    run("task", "edit", task, "--title", title, api=api("edit_task", task, title=title))
    assert scene.me.set_task_status(task, "dropped")["title"] == title


@case("task import", reads_history=True)
def import_tasks(scene, run):
    with TemporaryDirectory() as folder:
        export = Path(folder, "issues.jsonl")
        export.write_bytes(orjson.dumps({"id": word(), "title": sentence(), "status": "closed"}))
        run("task", "import", str(export), api=api("import_tasks", str(export)))
        assert scene.me.import_tasks(export)["existing"] == 1
