-- What a platform's adapter must know after a restart, such as how far it has read.
CREATE TABLE gateway_memos (
    platform TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    written_at REAL NOT NULL,
    PRIMARY KEY (platform, name)
);

CREATE TABLE voice_modes (address TEXT PRIMARY KEY, mode TEXT NOT NULL);

CREATE TABLE gateway_heartbeats (session_id TEXT PRIMARY KEY, message BLOB NOT NULL);
