-- Column rules are domains, because PostgreSQL checks a domain only when the column is assigned.
-- Table constraints would run both regular expressions again on every status write.
CREATE DOMAIN resource_store.dns_name AS text COLLATE "C"
    CONSTRAINT name_format CHECK (
        length(VALUE) <= 253
        AND VALUE ~ '^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$');

CREATE DOMAIN resource_store.discriminator AS varchar(8) COLLATE "C"
    CONSTRAINT discriminator_format CHECK (VALUE ~ '^[a-z0-9][a-z0-9-]{6}[a-z0-9]$');

CREATE DOMAIN resource_store.json_object AS jsonb
    CONSTRAINT is_json_object CHECK (jsonb_typeof(VALUE) = 'object');

CREATE DOMAIN resource_store.json_array AS jsonb
    CONSTRAINT is_json_array CHECK (jsonb_typeof(VALUE) = 'array');

-- Status writes stay heap-only: a page keeps room for a new version of each of its rows, and no index
-- covers status, revision or updated_at. Those three stand together, because the write-ahead log then
-- leaves out the columns before and after them.
CREATE TABLE resource_store.resources (
    uid                uuid CONSTRAINT resources_pkey PRIMARY KEY,
    parent_uid         uuid CONSTRAINT resources_parent_fkey REFERENCES resource_store.resources (uid),
    generation         bigint NOT NULL DEFAULT 1,
    created_at         timestamptz NOT NULL DEFAULT now(),
    deletion_timestamp timestamptz,
    api_version        text COLLATE "C" NOT NULL,
    kind               text COLLATE "C" NOT NULL,
    plural             text COLLATE "C" NOT NULL,
    name               resource_store.dns_name NOT NULL,
    discriminator      resource_store.discriminator NOT NULL,
    -- The plural and name of each level from the root, each ended by a comma. It never changes.
    lineage            text COLLATE "C" NOT NULL,
    revision           bigint NOT NULL DEFAULT 1,
    updated_at         timestamptz NOT NULL DEFAULT now(),
    status             resource_store.json_object NOT NULL DEFAULT '{}',
    -- Root first.
    ancestor_uids      uuid[] NOT NULL DEFAULT '{}',
    finalizers         text[] NOT NULL DEFAULT '{}',
    owner_references   resource_store.json_array NOT NULL DEFAULT '[]',
    labels             resource_store.json_object NOT NULL DEFAULT '{}',
    -- The annotations.
    metadata           resource_store.json_object NOT NULL DEFAULT '{}',
    -- On a tombstone: who asked for which deletion, and how it reached this row.
    deletion_cause     jsonb,
    spec               resource_store.json_object NOT NULL DEFAULT '{}'
) WITH (fillfactor = 50);

-- No index serves these, and they would be most of the cost of ANALYZE.
ALTER TABLE resource_store.resources
    ALTER ancestor_uids SET STATISTICS 0, ALTER metadata SET STATISTICS 0, ALTER deletion_cause SET STATISTICS 0,
    ALTER spec SET STATISTICS 0, ALTER status SET STATISTICS 0;

CREATE UNIQUE INDEX resources_child_name_key ON resource_store.resources
    (parent_uid, split_part(api_version, '/', 1), kind, name) WHERE parent_uid IS NOT NULL;
CREATE UNIQUE INDEX resources_root_name_key ON resource_store.resources
    (split_part(api_version, '/', 1), kind, name) WHERE parent_uid IS NULL;
CREATE UNIQUE INDEX resources_child_discriminator_key ON resource_store.resources
    (parent_uid, discriminator) WHERE parent_uid IS NOT NULL;
CREATE UNIQUE INDEX resources_root_discriminator_key ON resource_store.resources
    (discriminator) WHERE parent_uid IS NULL;
CREATE UNIQUE INDEX resources_definition_plural_key ON resource_store.resources
    ((spec ->> 'plural')) WHERE kind = 'ResourceDefinition';
CREATE UNIQUE INDEX resources_definition_kind_key ON resource_store.resources
    ((spec ->> 'group'), (spec ->> 'kind')) WHERE kind = 'ResourceDefinition';
CREATE UNIQUE INDEX resources_lineage_key ON resource_store.resources (lineage);

-- The predicates on plural and name are always true. They hide these indexes from lookups by their
-- second column, which a plan cached while the table was tiny would otherwise scan from end to end.
CREATE INDEX resources_children_idx ON resource_store.resources (parent_uid, lineage) WHERE parent_uid IS NOT NULL;
CREATE INDEX resources_roots_idx ON resource_store.resources (lineage) WHERE parent_uid IS NULL;
CREATE INDEX resources_plural_idx ON resource_store.resources (plural, lineage) WHERE plural <> '';
CREATE INDEX resources_name_idx ON resource_store.resources (name, uid) WHERE name <> '';
CREATE INDEX resources_tombstones_idx ON resource_store.resources (deletion_timestamp, uid)
    WHERE deletion_timestamp IS NOT NULL;

-- Every lookup would read a pending list in full, so there is none.
CREATE INDEX resources_owners_idx ON resource_store.resources USING gin (owner_references jsonb_path_ops)
    WITH (fastupdate = off) WHERE owner_references <> '[]';
CREATE INDEX resources_labels_idx ON resource_store.resources USING gin (labels jsonb_path_ops)
    WITH (fastupdate = off) WHERE labels <> '{}';

CREATE VIEW resource_store.resource_definitions AS
SELECT uid, name, spec ->> 'group' AS api_group, spec ->> 'kind' AS kind, spec ->> 'plural' AS plural,
       spec, revision, updated_at, deletion_timestamp
FROM resource_store.resources
WHERE kind = 'ResourceDefinition';

-- One row, whose value changes with any definition. Servers compare it with the one that they cached.
CREATE TABLE resource_store.catalog (version uuid NOT NULL);
INSERT INTO resource_store.catalog VALUES (gen_random_uuid());

CREATE FUNCTION resource_store.renew_catalog() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE resource_store.catalog SET version = gen_random_uuid();
    RETURN NULL;
END
$$;

CREATE TRIGGER definition_created AFTER INSERT ON resource_store.resources
    FOR EACH ROW WHEN (NEW.kind = 'ResourceDefinition') EXECUTE FUNCTION resource_store.renew_catalog();
CREATE TRIGGER definition_changed AFTER UPDATE OF kind, spec, deletion_timestamp OR DELETE ON resource_store.resources
    FOR EACH ROW WHEN (OLD.kind = 'ResourceDefinition') EXECUTE FUNCTION resource_store.renew_catalog();

-- Rows that the collector should look at. A hint may repeat, or name a row that is live or gone.
CREATE TABLE resource_store.collection_hints (
    id        bigint GENERATED ALWAYS AS IDENTITY CONSTRAINT collection_hints_pkey PRIMARY KEY,
    uid       uuid NOT NULL,
    -- Whether the row may still have live dependents.
    cascading boolean NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);

CREATE TABLE resource_store.leases (
    name       text CONSTRAINT leases_pkey PRIMARY KEY,
    holder     text NOT NULL,
    expires_at timestamptz NOT NULL
);

-- Each write inserts its record here: the change, then the resource just after it.
CREATE TABLE resource_store.pending_changes (
    id                 bigint GENERATED ALWAYS AS IDENTITY,
    xid                xid8 NOT NULL DEFAULT pg_current_xact_id(),
    type               text NOT NULL,
    actor              text NOT NULL,
    -- What watches need to know of the state before, if the change touched it.
    previous           jsonb,
    uid                uuid NOT NULL,
    parent_uid         uuid,
    revision           bigint NOT NULL,
    generation         bigint NOT NULL,
    created_at         timestamptz NOT NULL,
    updated_at         timestamptz NOT NULL,
    deletion_timestamp timestamptz,
    api_version        text COLLATE "C" NOT NULL,
    kind               text COLLATE "C" NOT NULL,
    plural             text COLLATE "C" NOT NULL,
    discriminator      text COLLATE "C" NOT NULL,
    lineage            text COLLATE "C" NOT NULL,
    ancestor_uids      uuid[] NOT NULL,
    finalizers         text[] NOT NULL,
    owner_references   jsonb NOT NULL,
    labels             jsonb NOT NULL,
    metadata           jsonb NOT NULL,
    deletion_cause     jsonb,
    spec               jsonb NOT NULL,
    status             jsonb NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = off);

-- A copy keeps the compression that it has. This stops PostgreSQL from trying again where it failed.
ALTER TABLE resource_store.pending_changes
    ALTER metadata SET STORAGE EXTERNAL, ALTER spec SET STORAGE EXTERNAL, ALTER status SET STORAGE EXTERNAL;

CREATE INDEX pending_changes_xid_idx ON resource_store.pending_changes (xid);

-- Committed records move here and get their positions, which have no gaps.
CREATE TABLE resource_store.changes (
    position    bigint CONSTRAINT changes_pkey PRIMARY KEY,
    -- Random, to tell this record from the one at the same position in another database, or after a restore.
    token       bigint NOT NULL,
    -- The size of every record that there has ever been, up to and including this one.
    total_bytes bigint NOT NULL,
    logged_at   timestamptz NOT NULL,
    LIKE resource_store.pending_changes INCLUDING STORAGE
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);

ALTER TABLE resource_store.changes DROP COLUMN id, DROP COLUMN xid;

-- The log is analysed often, as it never stops growing. A small sample of the columns that filters use will do.
DO $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'resource_store.changes'::regclass AND attnum > 0 AND NOT attisdropped LOOP
        EXECUTE format('ALTER TABLE resource_store.changes ALTER %I SET STATISTICS %s', name,
            CASE WHEN name IN ('position', 'type', 'actor', 'uid', 'revision', 'updated_at', 'plural', 'lineage') THEN 25 ELSE 0 END);
    END LOOP;
END
$$;

-- As on resources, the predicates hide these indexes from lookups by position.
CREATE INDEX changes_uid_idx ON resource_store.changes (uid, position) WHERE revision > 0;
CREATE INDEX changes_plural_idx ON resource_store.changes (plural, position) WHERE plural <> '';
CREATE INDEX changes_lineage_idx ON resource_store.changes (lineage, position) WHERE lineage <> '';

-- One row: the last record that was pruned. Its first token identifies the database.
CREATE TABLE resource_store.change_floor (position bigint NOT NULL, token bigint NOT NULL, total_bytes bigint NOT NULL);
INSERT INTO resource_store.change_floor VALUES (0, uuid_hash_extended(gen_random_uuid(), 0), 0);
