-- Words are now weighed in search.db. The rest is read again from the files.
DROP TABLE weights;
DROP TABLE skills;

CREATE TABLE skills (
    path TEXT PRIMARY KEY,
    -- The state of the file when it was read.
    stamp TEXT NOT NULL,
    -- A `Skill`, and a search `Document` whose key is the skill's name, as MessagePack.
    skill BLOB NOT NULL,
    document BLOB NOT NULL
);
