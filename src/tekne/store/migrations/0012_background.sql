-- Work that goes on beside a conversation. A row goes once the model has had its report.
CREATE TABLE background_tasks (
    id TEXT PRIMARY KEY,
    -- No foreign key: a conversation has no row until its first message.
    session_id TEXT NOT NULL,
    person TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'running',
    report TEXT NOT NULL DEFAULT '',
    untrusted INTEGER NOT NULL DEFAULT 0,
    is_shown INTEGER NOT NULL DEFAULT 0,
    started_at REAL NOT NULL,
    ended_at REAL NOT NULL DEFAULT 0
);

CREATE TABLE goals (session_id TEXT PRIMARY KEY, goal TEXT NOT NULL);
CREATE TABLE heartbeats (session_id TEXT PRIMARY KEY, heartbeat TEXT NOT NULL);
