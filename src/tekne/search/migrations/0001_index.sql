CREATE TABLE collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- The state of its source when it was last read whole.
    stamp TEXT NOT NULL DEFAULT '',
    size INTEGER NOT NULL DEFAULT 0,
    -- Goes up with each change to its documents.
    version INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection_id INTEGER NOT NULL REFERENCES collections,
    key TEXT NOT NULL,
    digest BLOB NOT NULL
);
CREATE INDEX documents_by_collection ON documents (collection_id);

CREATE TABLE weights (
    collection_id INTEGER NOT NULL,
    term TEXT NOT NULL,
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    weight REAL NOT NULL,
    PRIMARY KEY (collection_id, term, document_id)
) WITHOUT ROWID;
CREATE INDEX weights_by_document ON weights (document_id);

-- A text is embedded once, however many documents have it. Vectors are little-endian float16.
CREATE TABLE texts (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL, vector BLOB);
CREATE INDEX texts_waiting ON texts (id) WHERE vector IS NULL;

CREATE TABLE parts (
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    text_id INTEGER NOT NULL REFERENCES texts,
    weight REAL NOT NULL,
    PRIMARY KEY (document_id, text_id)
) WITHOUT ROWID;
CREATE INDEX parts_by_text ON parts (text_id);

-- Their text and their words stay in state.db. The time tells a message from one with its id in a restored home.
CREATE TABLE message_vectors (id INTEGER PRIMARY KEY, created_at REAL NOT NULL, person TEXT NOT NULL, vector BLOB NOT NULL);

-- The model that made the vectors, and its vectors for cohort.txt.
CREATE TABLE model (identity TEXT NOT NULL, cohort BLOB NOT NULL);
