-- Each reply of the OpenAI-style API, and the point in a session that it stands for.
CREATE TABLE gateway_api_replies (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    session_id TEXT NOT NULL,
    message_id INTEGER NOT NULL,
    -- A digest of the conversation as the client will send it back, or empty.
    history TEXT NOT NULL,
    conversation TEXT NOT NULL,
    instructions TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    is_stored INTEGER NOT NULL,
    -- Null until it has ended.
    outcome TEXT,
    created_at REAL NOT NULL
);
CREATE INDEX gateway_api_replies_by_history ON gateway_api_replies (history);
CREATE INDEX gateway_api_replies_by_key ON gateway_api_replies (idempotency_key);
CREATE INDEX gateway_api_replies_by_session ON gateway_api_replies (session_id);

CREATE TRIGGER gateway_api_replies_go_with_session AFTER DELETE ON sessions BEGIN
    DELETE FROM gateway_api_replies WHERE session_id = old.id;
END;
CREATE TRIGGER gateway_api_replies_go_with_undo AFTER UPDATE OF state ON messages WHEN new.state = 'undone' BEGIN
    DELETE FROM gateway_api_replies WHERE session_id = new.session_id AND message_id >= new.id AND outcome IS NOT NULL;
END;
