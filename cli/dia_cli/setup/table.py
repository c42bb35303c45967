"""The set-up commands. None of them is offered to agents through the `dia` tool."""

from dia.commands.engine.model import Command, Param
from dia_adapters import HOSTS

DRY_RUN = Param("--dry-run", "print the plan and its digest, and change nothing", "switch")
YES = Param("--yes", "apply the plan without asking", "switch")
CONSENT = Param("--consent", "apply the plan only if it has this digest", metavar="DIGEST")
FORCE = Param("--force", "back up files that are in the way, then overwrite them", "switch")
ADDING = (DRY_RUN, YES, CONSENT, FORCE)
REMOVING = (DRY_RUN, YES)

HOST = Param("--host", "only this host (repeatable)", "any", "HOST", choices=tuple(HOSTS))
PERSONA = Param("--persona", "only switch the automatic dia-msg kit for this persona", metavar="ID")
SOURCE = Param("source", "a folder, a file, or git+URL[#PATH]", metavar="SOURCE", required=True)
REF = Param("--ref", "the branch, tag or commit of a git source", metavar="REF")
ID = Param("id", "its id", metavar="ID", required=True)
VERSIONED_ID = Param("id", "its id, with a version or without", metavar="ID[@VERSION]", required=True)
NEW_ID = Param("--id", "what to call a source that has no dia.json", metavar="ID")
SKILL = Param("--skill", "only this skill (repeatable); * is all", "any", "NAME", typed_as="commas")
ANY_ID = Param("id", "only this one", "optional", "ID")


def _changes(name: str, summary: str, handler: str, *params: Param) -> Command:
    return Command(name, summary, f"dia_cli.setup.{handler}", params, effect="idempotent")


def _reads(name: str, summary: str, handler: str, *params: Param) -> Command:
    return Command(name, summary, f"dia_cli.setup.{handler}", params, effect="read-only")


COMMANDS: tuple[Command, ...] = (
    _changes(
        "collab enable",
        "Connect the hosts on this machine",
        "collab:enable",
        HOST,
        PERSONA,
        Param(
            "--shell", "let sandboxed shells write the store too, for scripts that run dia there", "switch"
        ),
        Param("--no-shell", "take that grant back", "switch"),
        *ADDING,
    ),
    _changes(
        "collab disable", "Disconnect them again; mail stays", "collab:disable", HOST, PERSONA, *REMOVING
    ),
    _reads("collab status", "Say whether messaging is on, and in which hosts", "collab:status"),
    _changes(
        "collab plugin install",
        "Install a host's adapter alone",
        "collab:install_plugin",
        HOST._replace(help="the host (repeatable)", takes="many", required=True),
        *ADDING,
    ),
    _reads("doctor", "Check the installation, and name the cure for each fault", "doctor:doctor"),
    _changes(
        "wt adopt",
        "Record this repository's check for landings, and guard its main checkout",
        "worktrees:adopt",
        Param("--check", "a shell command that must pass on each merged result", metavar="CMD"),
        Param("--guard", "refuse commits on the main checkout's default branch", "switch"),
        Param("--undo", "take both back", "switch"),
        DRY_RUN,
        YES,
        CONSENT,
    )._replace(needs=("machine", "oversight")),
    _changes(
        "kit add", "Install a kit's skills into every host", "kits:add", SOURCE, REF, SKILL, NEW_ID, *ADDING
    ),
    _reads("kit list", "List the installed kits", "kits:list_kits"),
    _reads("kit verify", "Compare kits' files with their receipts", "kits:verify", ANY_ID),
    _changes("kit remove", "Remove a kit", "kits:remove", ID, *REMOVING),
    _changes(
        "persona create",
        "Write the skeleton of a persona",
        "personas:create",
        ID,
        Param("--dir", "the folder to write (default: ./ID)", metavar="FOLDER"),
        *ADDING,
    ),
    _changes(
        "persona add", "Install a persona into its hosts", "personas:add", SOURCE, REF, NEW_ID, HOST, *ADDING
    ),
    _reads("persona list", "List the installed personas", "persona_queries:list_personas"),
    _reads("persona show", "Show a persona's versions and last switches", "persona_queries:show", ID),
    _reads("persona path", "Print the folder of a persona", "persona_queries:path", VERSIONED_ID),
    _changes(
        "persona use", "Switch to a version (default: the last added)", "personas:use", VERSIONED_ID, *ADDING
    ),
    _reads("persona verify", "Compare personas' files with their receipts", "persona_queries:verify", ANY_ID),
    _changes(
        "persona render",
        "Write personas' host files again",
        "personas:render",
        ANY_ID,
        Param("--check", "change nothing, and exit 1 if anything would change", "switch"),
        *ADDING,
    ),
    _changes(
        "persona remove", "Remove a persona, or one version", "personas:remove", VERSIONED_ID, *REMOVING
    ),
    _reads("persona check", "Compare a persona with its source", "persona_queries:check", ID),
    _changes(
        "persona update", "Install from the recorded source, and switch", "personas:update", ID, *ADDING
    ),
    _changes(
        "persona default",
        "Make a persona opencode's default agent",
        "personas:default",
        ID,
        Param("--unset", "bring the earlier default back", "switch"),
        DRY_RUN,
        YES,
        CONSENT,
    ),
    Command(
        "update",
        "Upgrade dia from where it was installed, and then its adapters",
        "dia_cli.setup.update:update",
        (Param("--check", "only say whether there is something newer; exit 1 if so", "switch"), YES),
        effect="idempotent",
    ),
    Command(
        "deps record",
        "Record in docs/deps.jsonl that a dependency was checked today",
        "dia_cli.setup.deps:record",
        (
            Param("--id", "its name", metavar="ID", required=True),
            Param("--kind", "such as tool, library or host_cli; needed the first time", metavar="KIND"),
            Param("--version", "the version that works", metavar="VERSION", required=True),
            Param("--resolved", "command:NAME, or a path from the repository's root", metavar="WHERE"),
            Param("--role", "required (the default) or optional", choices=("required", "optional")),
        ),
    ),
    _reads("deps list", "Show each recorded dependency beside what is there now", "deps:listing"),
    Command(
        "cmd",
        "List the outside commands, or run one even if a built-in has its name",
        "dia_cli.outside_commands:listing",
        (Param("words", "its name and its arguments", "any", "NAME ARGS"),),
    ),
)
