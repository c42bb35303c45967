"""The hub's end of an SSH connection: standard input and output, spliced to the server."""

import os
import socket
import threading
from contextlib import suppress

from dia.core.base.errors import DiaError
from dia.core.store.store import Store
from dia.link import wire
from dia.link.hub import on_demand, record
from dia.live.linking import Keeper

_CHUNK = 1 << 16


def _send_up(server: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, _CHUNK):
            server.sendall(data)
    with suppress(OSError):
        server.shutdown(socket.SHUT_RDWR)


def serve(store: Store) -> None:
    """Until either end closes. Meanwhile this machine is online too, with or without a session."""
    hub = record.load(store)
    if hub is None or hub["standing"] or not record.current(hub):
        hint = "Run `dia link add HOST` again, or `dia link remove HOST`."
        raise DiaError("E_LINK", "the link was removed, or its data is lost", hint)
    with on_demand.running(store) as port, socket.create_connection(("127.0.0.1", port)) as server:
        Keeper().hold(store)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=_send_up, args=[server], daemon=True).start()
        with suppress(OSError), open(1, "wb", closefd=False) as output:
            data = wire.GREETING
            while data:
                output.write(data)
                output.flush()
                data = server.recv(_CHUNK)
