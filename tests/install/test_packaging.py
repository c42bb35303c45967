"""Installing dia outside the checkout. These tests use pip, and so its package index."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.install.scratch import HOST_FOLDERS, write

CHECKOUT = Path(__file__).parents[2]
SHIPPED = ("pyproject.toml", "README.md", "LICENSE", "bridge", "adapters", "install", "cli", "kits")
NETWORK_SETTINGS = ("PIP_", "SSL_", "REQUESTS_", "HTTP_", "HTTPS_", "NO_PROXY")


@pytest.fixture(scope="module")
def pip_settings():
    """How pip is set up here, as variables, since the scratch home folder has no pip.conf."""

    def pip(*args):
        return subprocess.run([sys.executable, "-m", "pip", *args], capture_output=True, text=True).stdout

    settings = {
        name: value for name, value in os.environ.items() if name.upper().startswith(NETWORK_SETTINGS)
    }
    for line in pip("config", "list").splitlines():
        name, _, value = line.partition("=")
        if name.startswith("global."):
            settings.setdefault(
                "PIP_" + name.removeprefix("global.").upper().replace("-", "_"), value.strip("'")
            )
    return {"PIP_CACHE_DIR": pip("cache", "dir").strip(), **settings, "PIP_COMPILE": "0"}


@pytest.fixture
def source(machine, pip_settings):
    """A copy of the checkout, on a machine that has pip and the usual tools but no dia."""
    (machine.bin / "dia").unlink()
    for tool in ("dirname", "grep", "ls", "ln", "mkdir", "mv", "readlink", "realpath", "rm", "uname"):
        (machine.bin / tool).symlink_to(shutil.which(tool))
    machine.env |= pip_settings | {"PYTHON": sys.executable}
    folder = machine.folder / "a checkout"
    folder.mkdir()
    for name in SHIPPED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder)
    return folder


def assert_works(machine, dia):
    assert "Landed api" in machine.run("demo", program=dia).stdout
    machine.with_hosts().run("collab", "enable", "--yes", program=dia)
    hosts = machine.json("collab", "status", program=dia)["hosts"]
    assert {each["host"] for each in hosts if each["state"] == "installed"} == set(HOST_FOLDERS)
    assert (machine.home / ".agents/skills/dia-msg/SKILL.md").is_file()
    assert str(CHECKOUT).encode() not in (machine.data / "bin/dia").read_bytes()
    machine.run("--version", program=machine.data / "bin/dia")


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_package_works_without_its_source(machine, source, route):
    def pip(*args):
        machine.run("-m", "pip", *args, program=sys.executable)

    venv = machine.folder / "venv"
    machine.run("-m", "venv", "--without-pip", venv, program=sys.executable)
    if route == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", "dist", source)
        (package,) = machine.folder.glob("dist/*.whl")
    else:
        machine.commit(source)
        package = f"git+{source.as_uri()}"
    pip("--python", venv / "bin/python", "install", package)
    shutil.rmtree(source)
    assert_works(machine, venv / "bin/dia")


def test_the_install_script(machine, source):
    script, link = source / "install/install.sh", machine.home / ".local/bin/dia"
    other = write(link, "#!/bin/sh\necho a diagram editor\n")

    first = machine.run(program=script).stdout
    assert f"{other} is another program" in first
    assert "dia collab enable" in first
    assert "diagram" in other.read_text()
    assert not machine.data.exists()

    other.unlink()
    machine.with_hosts("dsh").env["PATH"] += f":{link.parent}"
    assert "Apply this plan?" in machine.at_terminal(program=script, answer="y")
    assert (machine.home / ".dsh/cordis.patch.yml").is_file()
    shutil.rmtree(source)
    assert_works(machine, link)
    machine.run("-c", "import apprise, textual", program=link.resolve().with_name("python"))


def test_the_install_script_replaces_an_old_environment_only_with_one_that_works(machine, source):
    script, venv = source / "install/install.sh", machine.home / ".local/share/dia-venv"
    write(venv / "pyvenv.cfg", "version = 3.11.7\n")
    write(venv / "bin/python", '#!/bin/sh\n[ "$1" = -m ]\n').chmod(0o755)
    old_dia = write(venv / "bin/dia", "the old dia")

    failed = machine.run(program=script, code=1, PIP_NO_INDEX="1", PIP_FIND_LINKS="")
    assert "pip could not install dia" in failed.stderr
    assert old_dia.read_text() == "the old dia"
    assert list(venv.parent.iterdir()) == [venv]

    assert "Landed api" in machine.run(program=script).stdout
    assert list(venv.parent.iterdir()) == [venv]


def test_the_install_script_names_a_missing_python(machine, source):
    assert "Python 3.14" in machine.run(program=source / "install/install.sh", code=1, PYTHON="none").stderr
    assert machine.snapshot() == {}


def test_the_install_script_leaves_a_folder_with_other_files_alone(machine, source):
    mine = write(machine.home / "mine/notes", "mine")
    done = machine.run(program=source / "install/install.sh", code=1, DIA_VENV=str(mine.parent))
    assert "holds other files" in done.stderr
    assert list(mine.parent.iterdir()) == [mine]
