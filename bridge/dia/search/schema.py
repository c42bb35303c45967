"""The index's tables. Any change to them makes every index build itself again."""

from dia.search.words import TOKENIZER

TABLES = f"""
-- How each folder and log looked when it was last read.
CREATE TABLE folders (folder TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
CREATE TABLE logs (log TEXT PRIMARY KEY, stamp TEXT, inode TEXT, offset INT, last_bytes BLOB) WITHOUT ROWID;

-- One row a file. A message that is caught between two folders has two, of which one counts.
CREATE TABLE mail (
    number INTEGER PRIMARY KEY, folder TEXT, id TEXT, stamp TEXT, counts INT, at REAL,
    sender TEXT, recipient TEXT, task TEXT, requires_reply INT, delivered REAL, acked REAL, replied REAL
);
CREATE UNIQUE INDEX mail_by_folder ON mail (folder, id);
CREATE INDEX mail_by_id ON mail (id);
CREATE INDEX mail_by_time ON mail (at, requires_reply, sender, counts);
CREATE INDEX mail_by_sender ON mail (sender, at);
CREATE INDEX mail_by_recipient ON mail (recipient, at);
CREATE INDEX mail_by_task ON mail (task) WHERE task IS NOT NULL;
CREATE INDEX mail_by_delivered ON mail (delivered, at) WHERE delivered IS NOT NULL AND counts;
CREATE INDEX mail_by_acked ON mail (acked, at) WHERE acked IS NOT NULL AND counts;
CREATE INDEX mail_by_replied ON mail (replied, at) WHERE replied IS NOT NULL AND counts;

CREATE TABLE sessions (
    folder TEXT, id TEXT, stamp TEXT, scope TEXT, heir TEXT, started REAL, ended REAL, seen REAL, read REAL,
    PRIMARY KEY (folder, id)
) WITHOUT ROWID;

-- A task from outside git has no scope, and its `home` is the folder where it was made.
CREATE TABLE tasks (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, scope TEXT, home TEXT, at REAL, changed_at REAL,
    is_finished INT, record BLOB
);
CREATE INDEX tasks_by_change ON tasks (is_finished, changed_at, id, scope, home);

CREATE TABLE events (
    number INTEGER PRIMARY KEY, log TEXT, id TEXT, at REAL, actor TEXT, owner TEXT, scope TEXT, home TEXT,
    event BLOB
);
CREATE INDEX events_by_id ON events (id);
CREATE INDEX events_by_time ON events (log, at);

-- One table, so that scores compare. A message's rowid is twice its `number`, and a task's is one more.
CREATE VIRTUAL TABLE words USING fts5 (title, body, tokenize = "{TOKENIZER}");
"""
