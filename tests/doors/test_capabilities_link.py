"""The commands for several machines, against their schemas."""

WITHOUT_JSON = ("hub pipe",)
# These need servers. In tests/link, every result of the real command is checked against its schema.
WITH_SERVERS = {"link add", "link trust", "link sync", "link share"} | {
    f"hub {verb}" for verb in ("config", "add", "remove", "enrol")
}


def exercise(dia, machine):
    assert dia("link status")["machine"] is None
    assert dia("link join", "tls://hub.invalid", "--name", "one")["card"]
    # With no settings, no uplink starts.
    next(machine.home.rglob("settings.json")).unlink()
    assert dia("link remove")["machine"] is None
    dia.unchecked -= WITH_SERVERS
