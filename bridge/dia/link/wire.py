"""What machines and the hub agree on: subjects, the list of members, and how ids and times travel."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import MachineName
from dia.core.sessions import sessions
from dia.core.store.store import decode

# Fields may be added within a protocol. Machines with different numbers hold each other's mail.
PROTOCOL = 1

ROSTER, TASKS = SHARED_STREAMS = "ROSTER", "TASKS"
ACCOUNT = "DIA"
# Only the hub's own key may publish here.
MEMBERS = "dia.members"
# Each server answers a request here with its connections.
CONNECTIONS = "dia.connections"
CONNECTION_EVENTS = [f"$SYS.ACCOUNT.{ACCOUNT}.{event}" for event in ("CONNECT", "DISCONNECT")]
IN_FLIGHT = 64
LARGEST_PAYLOAD = 2 << 20
MOST_MACHINES = 9999
# What `dia hub pipe` prints before the server speaks. A login script may have printed more.
GREETING = b"dia hub pipe: ready\n"

LoginKey = Annotated[str, lambda text: re.fullmatch("U[A-Z2-7]{55}", text) is not None]
PublicKey = Annotated[str, lambda text: re.fullmatch("[0-9a-f]{64}", text) is not None]


class Member(TypedDict):
    number: Annotated[int, range(1, MOST_MACHINES + 1).__contains__]
    login: LoginKey
    key: PublicKey
    # It stays listed, so that what it sent before can still be read.
    removed: bool
    # By the hub's clock. A server that has not heard of it yet still takes what the machine sends.
    removed_at: float | None


class Members(TypedDict):
    members: dict[str, Member]


class Card(TypedDict):
    name: MachineName
    login: LoginKey
    key: PublicKey


class _Versioned(TypedDict):
    protocol: int


class OtherProtocol(Exception):
    def __init__(self, protocol: int) -> None:
        self.protocol = protocol


def mailbox(machine: str) -> str:
    """Each machine's mail has a stream of its own, since the right to clear one cannot be given in part."""
    return f"MAIL_{machine}"


def streams(machine: str) -> tuple[str, ...]:
    return (*SHARED_STREAMS, mailbox(machine))


def mail_subject(to: str, origin: str) -> str:
    return f"dia.mail.{to}.{origin}"


def roster_subject(machine: str) -> str:
    return f"dia.roster.{machine}"


def task_subject(task_id: str) -> str:
    return f"dia.task.{task_id}"


def inbox(machine: str, name: str) -> str:
    return f"_IN.{machine}.{name}"


def stream_info(stream: str) -> str:
    return f"$JS.API.STREAM.INFO.{stream}"


def consumer_info(stream: str, machine: str) -> str:
    return f"$JS.API.CONSUMER.INFO.{stream}.{machine}"


def acknowledgement(stream: str, machine: str, number: int) -> str:
    """For a message that did not come through the consumer. The server reads only the number."""
    return f"$JS.ACK.{stream}.{machine}.1.{number}.1.0.0"


def stored_message(stream: str) -> str:
    return f"$JS.API.STREAM.MSG.GET.{stream}"


def message_deletion(stream: str) -> str:
    return f"$JS.API.STREAM.MSG.DELETE.{stream}"


def read[T](data: bytes, shape: type[T]) -> T:
    """Raises ValueError for what does not have the shape, and OtherProtocol."""
    try:
        if (protocol := decode(data, _Versioned, "it")["protocol"]) != PROTOCOL:
            raise OtherProtocol(protocol)
        return decode(data, shape, "it")
    except DiaError as error:
        raise ValueError(error.message) from None


def upgrade_text(machine: str, protocol: int) -> str:
    where = "here" if protocol > PROTOCOL else f"on {machine}"
    problem = f"{machine} speaks version {protocol} of dia's link, and this machine version {PROTOCOL}"
    return f"{problem}. Run `dia update` {where}."


def qualified(session_id: str, own_machine: str) -> str:
    """On the wire, every id names its machine."""
    return session_id if sessions.machine_of(session_id) else f"{session_id}@{own_machine}"


def localized(session_id: str, own_machine: str) -> str:
    return session_id.removesuffix(f"@{own_machine}")


def shifted(record: Mapping[str, Any], seconds: float) -> Any:
    """A copy with its instants moved. They travel in the hub's time, since machines' clocks differ."""
    moved = dict(record)
    for field, value in record.items() if seconds else ():
        if value and (field.endswith(("_at", "since")) or field in ("deadline", "last_seen")):
            is_text = isinstance(value, str)
            instant = max(0, (times.instant(value) if is_text else value) + seconds)
            moved[field] = times.stamp(instant) if is_text else instant
    return moved
