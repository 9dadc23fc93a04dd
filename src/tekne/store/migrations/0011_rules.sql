-- One review now hears all that was said, so a waiting question of "was this a correction?" becomes a review.
INSERT INTO reviews (episode_id, kind, from_episode_id, focus, queued_at)
SELECT episode_id, 'review', episode_id, '', queued_at FROM reviews WHERE kind = 'correction' AND state = 'waiting'
ON CONFLICT DO UPDATE SET state = 'waiting', attempts = 0;

CREATE TABLE new_reviews (
    episode_id INTEGER PRIMARY KEY REFERENCES episodes ON DELETE CASCADE,
    -- It also reads the session's earlier episodes, from this one on.
    from_episode_id INTEGER NOT NULL,
    -- What the user said to /learn.
    focus TEXT NOT NULL DEFAULT '',
    -- The work was enough to have taught a skill.
    may_teach INTEGER NOT NULL DEFAULT 1,
    queued_at REAL NOT NULL,
    -- When its conversation will count as idle.
    due_at REAL NOT NULL DEFAULT 0,
    -- 'waiting', 'done' or 'failed'.
    state TEXT NOT NULL DEFAULT 'waiting',
    attempts INTEGER NOT NULL DEFAULT 0,
    -- The date of its latest attempt, for the daily cap.
    tried_on TEXT
);
INSERT INTO new_reviews (episode_id, from_episode_id, focus, queued_at, state, attempts, tried_on)
SELECT episode_id, from_episode_id, focus, queued_at, state, attempts, tried_on FROM reviews WHERE kind = 'review';
DROP TABLE reviews;
ALTER TABLE new_reviews RENAME TO reviews;
CREATE INDEX reviews_waiting ON reviews (episode_id) WHERE state = 'waiting';

-- Rules that came from a correction, each with a command that tells whether a result keeps it.
CREATE TABLE rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person TEXT NOT NULL,
    text TEXT NOT NULL,
    -- The kind of task that it is for.
    task TEXT NOT NULL,
    command TEXT NOT NULL,
    -- The note that says the same, if there is one. The rule lasts as long as that does.
    note TEXT NOT NULL,
    -- 'active', 'held' for approval, or 'retired'.
    state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    -- The corrected request, and the retry that was accepted.
    wrong_episode_id INTEGER REFERENCES episodes ON DELETE SET NULL,
    episode_id INTEGER REFERENCES episodes ON DELETE SET NULL,
    created_at REAL NOT NULL
);

CREATE TABLE rule_runs (
    rule_id INTEGER NOT NULL REFERENCES rules ON DELETE CASCADE,
    episode_id INTEGER REFERENCES episodes ON DELETE SET NULL,
    -- 'held' at the first try, 'mended' at the second, or 'broken'.
    result TEXT NOT NULL
);
CREATE INDEX rule_runs_by_rule ON rule_runs (rule_id);
CREATE INDEX rule_runs_by_episode ON rule_runs (episode_id);
