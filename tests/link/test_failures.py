"""Each way in which a link fails is named, with its cure, by the command and by the doctor."""

import shutil
import subprocess
import sys

import orjson

from dia.core.store import outbox
from tests.link.fleet import SSH, UPLINK, nats_server, until
from tests.support import DIA


def script(path, text):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)


def cures(node):
    (check,) = (c for c in orjson.loads(node.run("doctor", "--json").stdout)["checks"] if c["name"] == "link")
    return " ".join(f"{finding['problem']} {finding['cure']}" for finding in check["findings"])


def test_link_add_checks_first_and_changes_nothing(fleet):
    laptop, box = fleet.node("laptop"), fleet.node("box")
    fleet.keys.name("nowhere", box.address, 23)
    box.serve_ssh()

    def refusal(*words, **options):
        done = laptop.run("link", "add", *words, **options)
        assert done.returncode
        assert not (laptop.store.is_linked() or box.store.is_linked())
        return done.stderr

    assert "only the person" in refusal("box", env={"CLAUDECODE": "1"})
    assert "not a command" in laptop.tool("agent", "link", "add", "box").text
    assert "no SSH destination" in refusal("--", "-oProxyCommand=true")
    assert "cannot be a machine's name" in refusal("box", "--name", "My Laptop")
    assert "Connection refused" in refusal("nowhere")
    assert "both machines would be called box" in refusal("box", "--name", "box")
    assert "there is no dia on box" in refusal("box", "--name", "laptop", "--dia", "/missing")
    script(old := box.bin / "old-dia", "echo 'E_USAGE: `hub` is not a command' >&2; exit 2")
    assert "too old" in refusal("box", "--dia", str(old))
    script(newer := box.bin / "newer-dia", f'exec {DIA} hub enrol "$3" --protocol 2')
    assert "dia update" in refusal("box", "--dia", str(newer))
    script(box.bin / "nats-server", "echo nats-server: v2.9.10")
    if not shutil.which("nats-server", path="/usr/bin:/usr/sbin:/usr/local/bin"):
        assert "too old\nInstall nats-server 2.10" in refusal("box")
        (box.bin / "nats-server").unlink()
        assert "on box, nats-server is not installed" in refusal("box")

    (box.home / ".local/bin").mkdir(parents=True)
    (box.home / ".local/bin/nats-server").symlink_to(nats_server())
    first = laptop.dia("link", "add", "box")
    assert laptop.dia("link", "add", "box")["machines"] == first["machines"]
    assert "linked already" in laptop.run("link", "add", "nowhere").stderr


def test_the_doctor_names_each_cure(fleet):
    laptop, box = fleet.pair()
    assert cures(laptop) == cures(box) == ""

    def fails_with(words):
        laptop.namespace.kill(SSH)
        until(lambda: not laptop.is_connected)
        assert words in laptop.run("link", "sync").stderr
        assert words in cures(laptop)

    for name, words in (("user.pub", "ssh-copy-id"), ("known_hosts", "check its key")):
        (path := fleet.keys.folder / name).rename(aside := path.with_suffix(".aside"))
        fails_with(words)
        aside.rename(path)
    laptop.namespace.ip("link set wire down")
    fails_with("Check the network")
    laptop.namespace.ip("link set wire up")
    laptop.dia("link", "sync")
    assert cures(laptop) == ""

    until(lambda: not box.namespace.kill("dia"))
    shutil.rmtree(box.hub_folder)
    fails_with("dia link add")
    laptop.dia("link", "add", "box")
    box.receives("human", laptop.send("web", "@human@box", "Again")["id"])

    laptop.namespace.kill(UPLINK)
    shutil.rmtree(laptop.root)
    assert "dia link sync" in cures(laptop)
    laptop.dia("link", "sync")
    box.receives("human", laptop.send("web", "@human@box", "From a new store")["id"])

    without = "import sys; sys.modules['nats'] = None; import dia_cli.__main__"
    done = subprocess.run(
        [sys.executable, "-c", without, "link", "status"], env=laptop.env, capture_output=True
    )
    assert b"dia-collab[link]" in done.stderr


def test_in_a_sandbox_mail_stays_queued_and_says_so(fleet):
    laptop, box = fleet.pair()
    laptop.namespace.kill(UPLINK)
    until(lambda: not outbox.is_served(laptop.store))
    read_only = f'mount --bind -o ro {laptop.home} {laptop.home} && exec "$@"'
    command = [DIA, "out", "--to", "@human@box", "--body", "Hi", "--session", "boxed"]
    with laptop.namespace.inside():
        printed = subprocess.check_output(
            ["unshare", "--mount", "sh", "-c", read_only, "sh", *command],
            env=laptop.env,
            cwd=laptop.project,
            text=True,
        )
    assert "queued" in printed
    assert "sandbox" in printed
    assert laptop.namespace.pids(UPLINK) == []
    assert "1 message cannot leave" in cures(laptop)
    laptop.dia("link", "sync")
    until(lambda: box.mail("human"))


def test_a_teams_hub_says_what_is_wrong(fleet):
    hub, node = fleet.hub(), fleet.node("ana")
    operator = hub.operator
    other, _ = fleet.certificate("other", [operator.address])
    for words, said in (
        (
            ("config", "tls://a", "tls://b", "--cert", hub.certificate, "--key", hub.key),
            "one server or three",
        ),
        (("config", "tls://a"), "needs TLS"),
        (("config", "tls://a", "--cert", other, "--key", hub.key), "no certificate and its key"),
        (("add", "nonsense"), "no machine's card"),
        (("remove", "nobody"), "has no machine"),
    ):
        assert said in operator.run("hub", *words).stderr
    assert "no hub's address" in node.run("link", "join", "nats://plain", "--name", "ana").stderr
    assert "no certificate" in node.run("link", "join", *hub.urls, "--name", "ana", "--ca", hub.key).stderr

    card = node.dia("link", "join", *hub.urls, "--name", "ana", "--ca", other)["card"]
    assert "--ca FILE" in node.run("link", "sync").stderr
    node.dia("link", "join", *hub.urls, "--name", "ana", "--ca", hub.certificate)
    assert "not added yet" in node.run("link", "sync").stderr
    assert "cut or changed" in operator.run("hub", "add", card.replace(":ana:", ":ann:")).stderr
    operator.dia("hub", "add", f"`{card[:60]}\n{card[60:]}`")
    assert node.dia("link", "sync")["connected"]
    twin = fleet.node("twin").dia("link", "join", *hub.urls, "--name", "ana")["card"]
    assert "another machine called ana" in operator.run("hub", "add", twin).stderr
    assert "no repository with a remote" in node.run("link", "share", cwd=node.home).stderr


def test_an_authority_as_plain_openssl_makes_it_is_accepted(fleet):
    hub, node = fleet.hub(), fleet.node("ana")
    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    script = (
        f"openssl req -x509 {new_key} -subj /CN=ca -keyout ca.key -out ca.pem && "
        f"openssl req -x509 {new_key} -subj /CN=hub -keyout {hub.key} -out {hub.certificate} "
        f"-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:{hub.operator.address}"
    )
    subprocess.run(script, shell=True, cwd=fleet.folder, check=True, capture_output=True)
    authority = str(fleet.folder / "ca.pem")
    hub.stop(), hub.start()
    hub.operator.dia(
        "hub", "config", *hub.urls, "--cert", hub.certificate, "--key", hub.key, "--ca", authority
    )
    card = node.dia("link", "join", *hub.urls, "--name", "ana", "--ca", authority)["card"]
    added = hub.operator.run("hub", "add", card)
    assert (added.returncode, added.stderr) == (0, "")
    assert node.dia("link", "sync")["connected"]
