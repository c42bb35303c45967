"""The rows of the command table that are about mail."""

from dia.commands.engine.model import LIMIT, Param, command, switch
from dia.core.base.vocabulary import CLOSE_REASONS, KINDS

DEFAULT_WAIT = "100s"

_BODY = (
    Param("text", "the body, in place of --body", "optional", typed_as="text"),
    Param("--body", "the body; - reads stdin", metavar="TEXT", typed_as="text"),
    Param(
        "--body-file",
        "copy the body from this file; - reads stdin",
        metavar="PATH",
        needs=("machine",),
        typed_as="file",
    ),
)
_WAIT = Param("--wait", f"wait for the answer, by default {DEFAULT_WAIT}", "optional", "DURATION")
_MESSAGE = Param("message_id", "a message's id", metavar="ID")
_MESSAGES = Param("message_ids", "messages' ids", "many", "ID")

COMMANDS = (
    command(
        "out",
        "mail.send:out",
        "writes",
        "Send a message",
        Param(
            "--to",
            "a name from `dia who`, @repo, @all or @human; may be the first word",
            "many",
            "ADDRESS",
            True,
        ),
        Param("--subject", "one line; by default the body's first", metavar="TEXT"),
        *_BODY,
        Param("--kind", "what it is; by default notify", choices=KINDS),
        switch("--requires-reply", "a reply is owed, as it is for question and handoff"),
        Param("--deadline", "escalate if no reply has come by this time or duration", metavar="TIME"),
        Param(
            "--reply-to",
            "go on from this message; to its sender, that answers it, unless with --kind notify",
            metavar="ID",
        ),
        Param("--thread", "add to this thread", metavar="ID"),
        Param("--ref", "a task, repo, commit, mr or path that it is about", "any", "KIND=VALUE"),
        Param("--idempotency-key", "a repeat with this key sends nothing", metavar="KEY"),
        switch("--no-wake", "do not wake an idle recipient"),
        switch("--wake", "wake the members of a group"),
        _WAIT,
        switch("--force", "queue for a full id that has not registered yet"),
        aliases=("msg send",),
    ),
    command(
        "in",
        "mail.inbox:inbox",
        "idempotent",
        "Read open mail",
        switch("--unread", "only mail that you have not acked or asked back about"),
        switch("--all", "finished mail too", "everything"),
        LIMIT,
        Param("--cursor", "go on where the previous part ended", metavar="CURSOR"),
        Param(
            "--legacy",
            "imported v1 mail instead",
            "switch",
            handler="dia.commands.upkeep.v1_mail:legacy_mail",
        ),
        Param(
            "--gc",
            "the same as `dia gc`",
            "switch",
            needs=("machine",),
            handler="dia.commands.upkeep.gc:gc_by_flag",
        ),
        aliases=("msg inbox",),
        defaults_to_person=True,
    ),
    command(
        "reply",
        "mail.send:reply",
        "writes",
        "Answer a message",
        _MESSAGE,
        *_BODY,
        switch("--needs-info", "ask back, and leave the message open"),
        Param("--kind", "a question is owed a reply in turn", choices=("reply", "question"), default="reply"),
        _WAIT,
        aliases=("msg reply",),
    ),
    command(
        "ack",
        "mail.handle:ack",
        "idempotent",
        "Let the sender see that you have read it",
        _MESSAGES,
        Param("--note", "one line for the sender", metavar="TEXT"),
        aliases=("msg ack",),
        defaults_to_person=True,
    ),
    command(
        "close",
        "mail.handle:close",
        "idempotent",
        "Finish a message with no reply, or withdraw your own",
        _MESSAGES,
        Param("--reason", "why", choices=CLOSE_REASONS, default="done"),
        defaults_to_person=True,
    ),
    command("show", "mail.history:show", "read-only", "Print a whole message and its history", _MESSAGE),
    command(
        "sent",
        "mail.history:sent",
        "read-only",
        "List what you sent that is still open",
        switch("--all", "finished mail too", "everything"),
        LIMIT,
    ),
    command(
        "thread",
        "mail.history:thread",
        "read-only",
        "Print a conversation in order",
        Param("thread_id", "a thread's or a message's id", metavar="ID"),
        LIMIT,
        aliases=("msg thread",),
    ),
    command(
        "wait",
        "mail.wait:wait",
        "idempotent",
        "Wait for the answer to a message, or for any new mail",
        _MESSAGE._replace(takes="optional"),
        Param("--timeout", "how long", metavar="DURATION", default=DEFAULT_WAIT),
    ),
    command("watch", "mail.wait:watch", "read-only", "Print new mail as it lands", needs=("machine",)),
)
