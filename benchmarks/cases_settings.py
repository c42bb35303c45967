"""The commands that read or change the person's settings."""

from benchmarks.cases import case
from benchmarks.sampling import word


@case("notify list", in_api=False)
def notifiers(scene, run):
    assert "otifications" in run("notify", "list")


@case("notify on", in_api=False)
def notify_on(scene, run):
    assert "on" in run("notify", "on")


@case("notify off", in_api=False)
def notify_off(scene, run):
    assert "off" in run("notify", "off")
    scene.dia.run("notify", "on")


@case("agent catalog", in_api=False)
def catalog(scene, run):
    assert "gemini" in run("agent", "catalog")


@case("agent parse", in_api=False)
def parse(scene, run):
    assert "exact" in run("agent", "parse", f"npx -y {word()}@1.0.0")


@case("agent add", in_api=False)
def add(scene, run):
    name = word()
    run("agent", "add", f"npx -y {name}@1.0.0", "--yes")
    assert scene.dia.run("agent", "remove", name).returncode == 0


@case("agent list", in_api=False)
def listing(scene, run):
    name = word()
    scene.dia.run("agent", "add", f"npx -y {name}@1.0.0", "--yes")
    assert name in run("agent", "list")
    scene.dia.run("agent", "remove", name)


@case("agent remove", in_api=False)
def remove(scene, run):
    name = word()
    scene.dia.run("agent", "add", f"npx -y {name}@1.0.0", "--yes")
    assert name in run("agent", "remove", name)
