CREATE TABLE skills (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    -- The state of the file, and of the skill's past requests, when they were read.
    stamp TEXT NOT NULL,
    requests_stamp TEXT NOT NULL,
    -- A `Skill` as MessagePack.
    skill BLOB NOT NULL
);

-- Each skill's unit vector. It has one more for each person whose own requests it has served.
CREATE TABLE weights (
    feature TEXT NOT NULL,
    skill_id INTEGER NOT NULL REFERENCES skills ON DELETE CASCADE,
    person TEXT NOT NULL,
    weight REAL NOT NULL,
    PRIMARY KEY (feature, skill_id, person)
) WITHOUT ROWID;
CREATE INDEX weights_by_skill ON weights (skill_id);
