-- The fixture as someone would model it for PostGraphile: a table for each kind, and a column for each member of its spec.
CREATE SCHEMA typed;

CREATE TYPE typed.size AS ENUM ('S', 'M', 'L');

CREATE TABLE typed.organizations (
    uid          uuid PRIMARY KEY,
    kind         text NOT NULL,
    name         text NOT NULL,
    revision     integer NOT NULL,
    display_name text NOT NULL
);

CREATE TABLE typed.items (
    uid         uuid PRIMARY KEY,
    kind        text NOT NULL,
    name        text NOT NULL,
    revision    integer NOT NULL,
    image       text NOT NULL,
    replicas    integer NOT NULL,
    size        typed.size,
    ports       integer[],
    env         jsonb,
    description text
);

CREATE TABLE typed.widgets (LIKE typed.items INCLUDING ALL, parent_uid uuid NOT NULL REFERENCES typed.organizations);
CREATE TABLE typed.gadgets (LIKE typed.items INCLUDING ALL, parent_uid uuid NOT NULL REFERENCES typed.widgets);
CREATE INDEX ON typed.widgets (parent_uid);
CREATE INDEX ON typed.gadgets (parent_uid);

-- The ranking and the counts each read one index, and never the table.
CREATE INDEX ON typed.items (size, replicas DESC, uid) INCLUDE (name, image);
CREATE INDEX ON typed.items (size);

CREATE VIEW typed.size_counts AS SELECT size, count(*)::integer AS count FROM typed.items GROUP BY size;
