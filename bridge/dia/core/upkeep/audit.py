"""Reads the whole store, to name what is damaged."""

from dia.core.mail import mailbox, threads
from dia.core.sessions import sessions
from dia.core.store import config, layout
from dia.core.store.store import Store
from dia.core.work import claims, ledger


def damage(store: Store) -> list[str]:
    store = store.fresh()
    config.load(store)
    for folder in (layout.SESSIONS, layout.ENDED):
        store.load_all(folder, sessions.Session)
    for folder in (layout.INBOXES, layout.FINISHED):
        for owner in mailbox.owners(store, folder):
            for message in mailbox.read_folder(store, (*folder, owner)):
                threads.whole(store, message)
    for journal in (claims.JOURNAL, ledger.JOURNAL):
        with store.noting_damage():
            journal.read(store, history=True)
    for name in mailbox.owners(store, layout.DAMAGED):
        store.note(f"{store.path(layout.DAMAGED, name)} was damaged and set aside")
    return store.notes
