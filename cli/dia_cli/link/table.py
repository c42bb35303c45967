"""The commands for several machines. Only the person changes whom this machine talks to."""

from dia.commands.engine.model import Command, Param, Right, switch

_PERSON: tuple[Right, ...] = ("machine", "oversight")
_AUTHORITY = Param("--ca", "the certificate of a private authority", metavar="FILE")
_MACHINE = Param("name", "the machine", metavar="NAME", required=True)
_CARD = Param("card", "what `dia link join` printed", metavar="CARD", required=True)


def _changes(name: str, summary: str, handler: str, *params: Param) -> Command:
    return Command(name, summary, f"dia_cli.link.{handler}", params, effect="idempotent", needs=_PERSON)


COMMANDS: tuple[Command, ...] = (
    _changes(
        "link add",
        "Link a machine of your own over SSH, which becomes the hub",
        "machines:add",
        Param("host", "what you give to ssh", metavar="HOST", required=True),
        Param("--name", "this machine's name (default: its host name)", metavar="NAME"),
        Param("--as", "the other machine's name (default: from HOST)", metavar="NAME", keyword="hub_name"),
        Param("--dia", "where dia is on it, if that is no usual place", metavar="PATH"),
    ),
    _changes(
        "link join",
        "Make this machine's keys for a team's hub, and print its card",
        "machines:join",
        Param("urls", "each server, as tls://HOST[:PORT]", "many", "URL", required=True),
        Param("--name", "this machine's name in the team", metavar="NAME", required=True),
        _AUTHORITY,
    ),
    _changes(
        "link share",
        "Show this repository's sessions, claims and tasks to the other machines",
        "machines:share",
        switch("--undo", "stop sharing it"),
    ),
    _changes(
        "link trust",
        "Let a machine's mail and tasks reach agents here",
        "machines:trust",
        _MACHINE,
        Param("--fingerprint", "only if its key has this fingerprint", metavar="TEXT"),
        switch("--undo", "take that back"),
    ),
    _changes(
        "link sync",
        "Send what is queued, take what waits, and exit",
        "machines:sync",
        Param("--timeout", "give up after this long", metavar="DURATION", default="60s"),
    )._replace(needs=("machine",)),
    Command(
        "link status",
        "List the machines, who is online and what is queued",
        "dia_cli.link.machines:show",
        effect="read-only",
    ),
    _changes(
        "link remove",
        "Undo a link; mail and tasks stay",
        "machines:remove",
        Param("name", "the machine (default: this one leaves)", "optional", "NAME"),
    ),
    _changes(
        "hub config",
        "Write the configuration of a team's one or three servers",
        "hub:config",
        Param(
            "urls", "each server, as tls://HOST[:PORT]; with none, check the hub and mend it", "any", "URL"
        ),
        Param("--cert", "the servers' certificate", metavar="FILE"),
        Param("--key", "its private key", metavar="FILE"),
        _AUTHORITY,
    ),
    _changes("hub add", "Let a machine into the team's hub", "hub:add", _CARD),
    _changes("hub remove", "Cut a machine off from this hub", "hub:remove", _MACHINE),
    _changes(
        "hub enrol",
        "The other end of `dia link add`, which runs it over SSH",
        "hub:enrol",
        _CARD,
        Param("--protocol", "the version of the link that the caller speaks", metavar="N", required=True),
        Param("--name", "this machine's name, if it has none yet", metavar="NAME"),
    ),
    Command(
        "hub pipe",
        "Join stdin and stdout to this machine's hub, for an uplink over SSH",
        "dia_cli.link.pipe:pipe",
        takes_json=False,
        needs=_PERSON,
    ),
)
