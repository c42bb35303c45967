"""The `dia persona` commands that only look."""

from typing import Literal, TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia_cli.setup.places import survey
from dia_cli.setup.planning import Verdict, as_text, verdicts_output
from dia_install import drift, personas, sources
from dia_install.plan import Plan

State = Literal["same", "differs", "edited", "unknown"]
EXIT_CODES: dict[State, int] = {"same": 0, "differs": 1, "edited": 2, "unknown": 3}


class Version(TypedDict):
    id: str
    version: str
    dir: str
    source: str
    commit: str | None


class VersionSwitch(TypedDict):
    at: str
    previous: str | None
    version: str


class Persona(Version):
    name: str
    hash: str
    hosts: list[str]
    default: bool
    versions: list[str]
    switches: list[VersionSwitch]


class Comparison(TypedDict):
    id: str
    state: State
    reason: str


def list_personas(call: Call) -> Output[list[Persona]]:
    plan = survey(call)
    found = [_record(plan, id) for id in personas.installed(plan.inventory)]
    return Output(
        found, lambda: as_text(map(_headline, found)) or "No persona is installed. See: dia persona create ID"
    )


def show(call: Call, *, id: str) -> Output[Persona]:
    persona = _record(survey(call), id)
    lines = [
        _headline(persona),
        f"folder    {persona['dir']}",
        f"source    {persona['source']}{' at ' + persona['commit'] if persona['commit'] else ''}",
        f"versions  {', '.join(persona['versions'])}",
        *(
            f"switch    {each['at']}  {each['previous'] or 'none'} → {each['version']}"
            for each in persona["switches"]
        ),
    ]
    return Output(persona, lambda: as_text(lines))


def path(call: Call, *, id: str) -> Output[Version]:
    plan = survey(call)
    version = _version(plan, *personas.resolve(plan.inventory, id))
    return Output(version, lambda: as_text([version["dir"]]))


def verify(call: Call, *, id: str | None) -> Output[list[Verdict]]:
    plan = survey(call)
    ids = [id] if id else personas.installed(plan.inventory)
    verdicts = [
        Verdict(id=each, drift=drift.find(plan, personas.receipts_of(plan.inventory, each))) for each in ids
    ]
    return verdicts_output(verdicts, "persona", personas.RESTORE.format(id=id or "ID"))


def check(call: Call, *, id: str) -> Output[Comparison]:
    try:
        state, reason = _compare(survey(call), id)
    except DiaError as error:
        state, reason = "unknown", error.message
    result = Comparison(id=id, state=state, reason=reason)
    return Output(result, lambda: as_text([f"{state}: {reason}"]), exit_code=EXIT_CODES[state])


def _compare(plan: Plan, id: str) -> tuple[State, str]:
    _, version = personas.resolve(plan.inventory, id)
    receipt = personas.versions(plan.inventory, id)[version]
    if edits := drift.find(plan, [receipt, personas.installed(plan.inventory)[id]]):
        return "edited", "; ".join(map(drift.describe, edits))
    latest = personas.latest(plan, id)
    if latest.hash == receipt.about["hash"]:
        return "same", f"{id}@{version} is what its source has"
    at = f" at {latest.origin.commit}" if latest.origin.commit else ""
    return (
        "differs",
        f"the source has {latest.manifest.version}{at}. To switch to it: dia persona update {id}",
    )


def _version(plan: Plan, id: str, version: str) -> Version:
    about = personas.versions(plan.inventory, id)[version].about
    folder = str(personas.folder_of(plan.places, id, version))
    return Version(
        id=id,
        version=version,
        dir=folder,
        source=sources.shown(about["source"]),
        commit=about["commit"] or None,
    )


def _record(plan: Plan, id: str) -> Persona:
    current, versions = personas.in_use(plan.inventory, id), personas.versions(plan.inventory, id)
    about = versions[current["version"]].about
    return Persona(
        **_version(plan, id, current["version"]),
        name=about["name"],
        hash=about["hash"],
        hosts=current["hosts"],
        default=personas.default(plan.inventory) == id,
        versions=list(versions),
        switches=[
            VersionSwitch(at=each["at"], previous=each["previous"] or None, version=each["version"])
            for each in current["switches"]
        ],
    )


def _headline(persona: Persona) -> str:
    default = " (the default)" if persona["default"] else ""
    return (
        f"{persona['id']}@{persona['version']}  {persona['name']}  in {', '.join(persona['hosts'])}{default}"
    )
