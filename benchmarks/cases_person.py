"""The supervising commands that agents have too."""

from benchmarks.cases import case
from benchmarks.sampling import sentence, word
from benchmarks.stores import ME, PEER


def _after_new_mail(scene, find):
    """So that the index is never current already."""
    (message,) = scene.peer.send(ME, word(), sentence())
    assert message["id"] in find(message)
    scene.me.close(message["id"])


@case("search", in_api=False, reads_history=True)
def search(scene, run):
    _after_new_mail(scene, lambda message: run("search", message["body"].split()[3]))


@case("log", in_api=False, reads_history=True)
def log(scene, run):
    _after_new_mail(scene, lambda message: run("log"))


@case("follow", in_api=False)
def follow(scene, run):
    assert "idle" in run("follow", PEER)


@case("peek", in_api=False)
def peek(scene, run):
    assert scene.claim["path"] in run("peek", PEER)
