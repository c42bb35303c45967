def exercise(dia, machine):
    task = dia("task add", "One", "--body", "Text", "--priority", "1")["id"]
    dia("task edit", task, "--title", "Two")
    dia("task take", session="b")
    dia("task done", task, "--judge", "Tests", "--evidence", "They pass", session="b")
    dia("task reject", task, "--reason", "Not all")
    dia("task accept", task)
    dia("task release", task)
    assert dia("task show", task)["mail"]
    (machine.project / "issues.jsonl").write_text('{"id": "bd-1", "title": "Three", "labels": ["ui"]}')
    assert dia("task import", "issues.jsonl")["added"] == 1
