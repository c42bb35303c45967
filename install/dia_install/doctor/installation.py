"""Checks of what dia has installed."""

import re
import shlex
import subprocess
from pathlib import Path

from dia.core.base.text import plural
from dia_adapters.setup.needs import Finding, Places, version_numbers
from dia_install import apply, collab, drift, hosts, kits, personas, sources
from dia_install.doctor.model import Check
from dia_install.plan import Plan
from dia_install.receipts import Receipt, inventory_path

VERSION_SECONDS = 20
ENABLE = "Run: dia collab enable"


def check_receipts(plan: Plan) -> Check:
    places, findings = plan.places, []
    if apply.journal_path(places).exists():
        findings.append(Finding("A set-up command was interrupted.", "Run it again."))
    if launcher := plan.inventory.receipts.get(collab.LAUNCHER):
        findings += _adapter_drift(plan, launcher, ENABLE)
        python, root = Path(launcher.about["python"]), launcher.about["root"]
        if not python.exists():
            findings.append(
                Finding(f"dia has moved: hosts still run {python}, which is gone.", ENABLE, broken=True)
            )
        elif python.parent != places.python.parent:
            findings.append(Finding(f"dia has moved: hosts run another copy, with {python}.", ENABLE))
        if root != str(places.root):
            problem = f"Hosts use the store {root}, but this shell uses another."
            findings.append(
                Finding(problem, "Unset or change DIA_ROOT, or move the hosts here: dia collab enable")
            )
    return Check(
        "receipts",
        str(inventory_path(places)) if plan.inventory.receipts else "nothing is installed",
        findings,
    )


def check_host(plan: Plan, host: str) -> Check:
    places, setup = plan.places, hosts.setup_of(host)
    if host not in hosts.found(places, plan.inventory):
        return Check(host, "absent")
    enable = f"{ENABLE} --host {host}"
    receipt = plan.inventory.receipts.get(f"adapter/{host}")
    if receipt is None:
        return Check(
            host, "detected", [Finding("It has no adapter, so mail does not reach its sessions.", enable)]
        )

    program = hosts.program_of(places, host)
    version = _version(places, program) if program else None
    tested = ", ".join(setup.TESTED_VERSIONS)
    findings = _adapter_drift(plan, receipt, enable)
    findings = findings or _outdated(places, host, receipt, enable)
    if version and version_numbers(version)[:2] < min(
        version_numbers(each)[:2] for each in setup.TESTED_VERSIONS
    ):
        findings.append(
            Finding(f"Version {version} is older than any that dia was tested with.", f"Upgrade {host}.")
        )
    findings += setup.check(places, plan.read_config, program, version)
    return Check(host, f"installed; version {version or 'unknown'} (tested: {tested})", findings)


def check_kits(plan: Plan) -> Check:
    findings = []
    installed = kits.installed(plan.inventory)
    for id, receipt in installed.items():
        source = sources.shown(receipt.about["source"])
        source = id if source == kits.BUILT_IN.source else source
        ref = ["--ref", receipt.about["ref"]] if receipt.about["ref"] else []
        cure = f"Run: {shlex.join(['dia', 'kit', 'add', source, *ref, '--force'])}"
        if source.startswith("persona "):
            cure = f"Run: dia persona render {source.removeprefix('persona ')} --force"
        findings += [
            Finding(drift.describe(each), cure)
            for each in drift.find(plan, kits.receipts_of(plan.inventory, id))
        ]
        if unserved := [
            host for host in hosts.installed(plan.inventory) if host not in receipt.about["hosts"]
        ]:
            findings.append(Finding(f"The kit {id} was not added to {', '.join(unserved)}.", cure))
    return Check("kits", plural(len(installed), "kit"), findings)


def check_personas(plan: Plan) -> Check:
    installed = personas.installed(plan.inventory)
    findings = [
        Finding(drift.describe(each), personas.RESTORE.format(id=id))
        for id in installed
        for each in drift.find(plan, personas.receipts_of(plan.inventory, id))
    ]
    return Check("personas", plural(len(installed), "persona"), findings)


def _adapter_drift(plan: Plan, receipt: Receipt, enable: str) -> list[Finding]:
    cures = {"missing": enable, "edited": f"{enable} --force", "unreadable": f"Repair that file. {enable}"}
    found = drift.find(plan, [receipt])
    # A list that lost several items is one finding.
    problems = {drift.describe(each): each["state"] for each in found}
    return [Finding(problem, cures[state], broken=state != "edited") for problem, state in problems.items()]


def _outdated(places: Places, host: str, receipt: Receipt, enable: str) -> list[Finding]:
    """What enabling again would change, after an upgrade of dia or a change in the host's config."""
    plan = apply.survey(places)
    collab.add_adapter(plan, host)
    if plan.runs != receipt.about.get("runs"):
        return [
            Finding("It was set up by another version of dia, so no mail reaches it.", enable, broken=True)
        ]
    parts = dict.fromkeys(".".join(step["key"]) or step["path"] for step in plan.steps)
    return [Finding(f"Its set-up is out of date: {', '.join(parts)}", enable)] if parts else []


def _version(places: Places, program: str) -> str | None:
    try:
        done = subprocess.run(
            [program, "--version"],
            env=places.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=VERSION_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return None
    found = re.search(r"\d+\.\d+(?:[\w.-]*\w)?", done.stdout)
    return found[0] if found and not done.returncode else None
