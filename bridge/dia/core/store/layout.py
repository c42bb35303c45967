"""Where things lie below the store's root. docs/storage.md describes each."""

Folder = tuple[str, ...]

COLLAB: Folder = ("collab",)
TASKS: Folder = ("tasks",)
V1_MAIL: Folder = ("msg",)

SESSIONS = (*COLLAB, "sessions")
ENDED = (*COLLAB, "ended")
HANDLES = (*COLLAB, "handles")
SUBAGENTS = (*COLLAB, "subagents")
ACTIVITY = (*COLLAB, "activity")

INBOXES = (*COLLAB, "inbox")
FINISHED = (*COLLAB, "finished")
BODIES = (*COLLAB, "bodies")
THREADS = (*COLLAB, "threads")
SENT = (*COLLAB, "sent")
KEYS = (*COLLAB, "keys")
DUE = (*COLLAB, "due")
LEGACY = (*COLLAB, "legacy")
FOLLOWS = (*COLLAB, "follows")

EDITS = (*COLLAB, "edits")
CONFLICTS = (*COLLAB, "conflicts")
CACHE = (*COLLAB, "cache")
LOCKS = (*COLLAB, "locks")
WAITS = (*COLLAB, "waits")
INTENTS = (*COLLAB, "intents")
DAMAGED = (*COLLAB, "damaged")
# Unwatched: watchdog holds events back after a rename inside a watched folder.
TEMPORARY = (*COLLAB, "tmp")

# Only a machine that is linked to others has these.
LINK = (*COLLAB, "link")
OWN_MACHINE = "machine"
OUTBOX = (*COLLAB, "outbox")
ANSWERS = (*LINK, "answers")
PEERS = (*COLLAB, "peers")

# Only dia 0.1.0 wrote these, and `dia gc` clears them away.
CUES = (*COLLAB, "cues")
HOLDERS = (*COLLAB, "holders")


def inbox(session_id: str) -> Folder:
    return (*INBOXES, session_id)


def finished(session_id: str) -> Folder:
    return (*FINISHED, session_id)


def sent(session_id: str) -> Folder:
    return (*SENT, session_id)
