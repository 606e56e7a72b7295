-- Servers of the release before may still be writing. A deadlock with one should come before any work is done.
LOCK TABLE resource_store.resources, resource_store.catalog, resource_store.pending_changes, resource_store.changes, resource_store.change_floor;
SET LOCAL jit = off;
SET LOCAL work_mem = '64MB';

-- Logical replication refuses to update or delete in a table that has no key.
ALTER TABLE resource_store.catalog ADD singleton boolean DEFAULT true CONSTRAINT catalog_pkey PRIMARY KEY CHECK (singleton);
ALTER TABLE resource_store.change_floor ADD singleton boolean DEFAULT true CONSTRAINT change_floor_pkey PRIMARY KEY CHECK (singleton);
ALTER TABLE resource_store.pending_changes ADD CONSTRAINT pending_changes_pkey PRIMARY KEY (xid, id);
DROP INDEX resource_store.pending_changes_xid_idx;

-- The digests of deletion previews are keyed, so that nobody can test a guess of what is hidden in one.
ALTER TABLE resource_store.catalog ADD digest_key uuid NOT NULL DEFAULT gen_random_uuid();

-- size is about how many bytes a row takes once it is loaded, which compression hides. Every budget
-- goes by it. A record that is too small to have been compressed keeps the default.
-- content_size is the part of that which the spec and annotations take.
ALTER TABLE resource_store.resources ADD size integer NOT NULL DEFAULT 2000, ADD content_size integer NOT NULL DEFAULT 2000;
ALTER TABLE resource_store.pending_changes ADD size integer NOT NULL DEFAULT 2000;
ALTER TABLE resource_store.changes ADD size integer NOT NULL DEFAULT 2000;
ALTER TABLE resource_store.resources ALTER size SET STATISTICS 0, ALTER content_size SET STATISTICS 0;
ALTER TABLE resource_store.changes ALTER size SET STATISTICS 0;

-- A deletion's cause names its origin and its owner with their ancestors, which decide who may know of them.
-- Where every record of one has been pruned, the holders of its ancestors' paths that are older than it stand for them.
CREATE VIEW resource_store.traces AS
    SELECT uid, lineage, ancestor_uids FROM resource_store.resources
    UNION ALL
    SELECT uid, lineage, ancestor_uids FROM resource_store.changes WHERE revision > 0 AND lineage <> ''
    UNION ALL
    SELECT uid, lineage, ancestor_uids FROM resource_store.pending_changes;
CREATE INDEX pending_changes_uid_idx ON resource_store.pending_changes (uid);
CREATE INDEX pending_changes_lineage_idx ON resource_store.pending_changes (lineage);
CREATE TABLE resource_store.places AS
    SELECT DISTINCT ON (1) (cause #>> ARRAY[member, 'uid'])::uuid AS uid, cause #>> ARRAY[member, 'lineage'] AS lineage, NULL::uuid[] AS ancestors
    FROM (
        SELECT deletion_cause FROM resource_store.resources WHERE deletion_cause IS NOT NULL
        UNION SELECT deletion_cause FROM resource_store.changes WHERE deletion_cause IS NOT NULL
        UNION SELECT deletion_cause FROM resource_store.pending_changes WHERE deletion_cause IS NOT NULL
    ) causes (cause), unnest(ARRAY['origin', 'owner']) member
    WHERE cause ? member;
ALTER TABLE resource_store.places ADD PRIMARY KEY (uid);
-- Hoping for an early match, the planner would go through all resources for each place. OFFSET 0 keeps it from a join that does.
SET LOCAL enable_seqscan = off;
UPDATE resource_store.places place SET ancestors = coalesce(
    (SELECT ancestor_uids FROM resource_store.traces t WHERE t.uid = place.uid LIMIT 1),
    ARRAY(
        SELECT DISTINCT t.uid FROM generate_series(1, length(place.lineage) - 1) i,
            LATERAL (SELECT uid FROM resource_store.traces WHERE lineage = left(place.lineage, i) OFFSET 0) t
        WHERE substr(place.lineage, i, 1) = ',' AND t.uid < place.uid));
SET LOCAL enable_seqscan = on;
CREATE FUNCTION resource_store.with_ancestors(cause jsonb, member text) RETURNS jsonb LANGUAGE sql STABLE STRICT AS $$
    SELECT jsonb_set_lax(cause, ARRAY[member, 'ancestors'],
        (SELECT to_jsonb(nullif(ancestors, '{}')) FROM resource_store.places WHERE uid = (cause #>> ARRAY[member, 'uid'])::uuid), true, 'return_target')
$$;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['pending_changes', 'changes'] LOOP
        EXECUTE format($update$
            UPDATE resource_store.%I
            SET size = octet_length(concat(lineage, finalizers, owner_references, labels, metadata, spec, status)),
                deletion_cause = resource_store.with_ancestors(resource_store.with_ancestors(deletion_cause, 'origin'), 'owner')
            WHERE deletion_cause IS NOT NULL
               OR pg_column_size(spec) + pg_column_size(status) + pg_column_size(metadata) + pg_column_size(labels) > 2000
               OR num_nonnulls(pg_column_compression(spec), pg_column_compression(status), pg_column_compression(metadata)) > 0
        $update$, name);
    END LOOP;
END
$$;

UPDATE resource_store.resources SET deletion_cause = resource_store.with_ancestors(resource_store.with_ancestors(deletion_cause, 'origin'), 'owner')
WHERE deletion_cause IS NOT NULL;

DROP INDEX resource_store.pending_changes_uid_idx, resource_store.pending_changes_lineage_idx;
DROP FUNCTION resource_store.with_ancestors;
DROP TABLE resource_store.places;
DROP VIEW resource_store.traces;

-- other_versions has the spec in each version that declares members which the stored one lacks.
ALTER TABLE resource_store.resources ADD protected boolean NOT NULL DEFAULT false, ADD other_versions jsonb;
ALTER TABLE resource_store.pending_changes ADD protected boolean NOT NULL DEFAULT false;
ALTER TABLE resource_store.changes ADD protected boolean NOT NULL DEFAULT false;
ALTER TABLE resource_store.changes ALTER protected SET STATISTICS 0;
ALTER TABLE resource_store.resources ALTER other_versions SET STATISTICS 0;
CREATE INDEX resources_protected_idx ON resource_store.resources (lineage) WHERE protected;

-- One row for each reference in a spec. The store keeps them in step with resources, and a foreign key would tax every removal.
CREATE TABLE resource_store.uses (
    user_uid   uuid NOT NULL,
    position   smallint NOT NULL,
    restricts  boolean NOT NULL,
    -- Null if nothing was found. Unless the reference restricts, the target may be gone.
    target_uid uuid,
    pointer    text NOT NULL,
    -- What the reference says.
    plural     text NOT NULL,
    value      text NOT NULL,
    CONSTRAINT uses_pkey PRIMARY KEY (user_uid, position)
);
CREATE INDEX uses_restricting_idx ON resource_store.uses (target_uid) WHERE restricts;
CREATE INDEX uses_ignoring_idx ON resource_store.uses (target_uid) WHERE NOT restricts;

-- The kinds whose definitions have changed what is derived from their specs, and how far that has been derived again.
CREATE TABLE resource_store.rebuilds (
    plural text COLLATE "C" CONSTRAINT rebuilds_pkey PRIMARY KEY,
    -- A lineage.
    after  text COLLATE "C" NOT NULL DEFAULT '',
    -- Whether references have changed, and not only indexes.
    refers boolean NOT NULL DEFAULT true
);
INSERT INTO resource_store.rebuilds SELECT plural FROM resource_store.resource_definitions WHERE spec::text LIKE '%"x-arbor-ref"%';

-- One row for each resource and each index that its kind declares: the key by which the index's last value sorts, even if that is missing.
CREATE TABLE resource_store.indexed_values (
    -- A hash of the plural and the pointers.
    slot    bigint NOT NULL,
    -- A hash of the values before the last, or 0 if there are none.
    among   bigint NOT NULL,
    number  numeric NOT NULL,
    text    bytea NOT NULL,
    lineage text COLLATE "C" NOT NULL,
    CONSTRAINT indexed_values_pkey PRIMARY KEY (lineage, slot)
);
-- Missing values come last and ties in tree order either way, so neither is the other backwards.
-- The predicates are always true. They hide these from lookups by lineage, which a plan for a tiny table could do by a full scan.
CREATE INDEX indexed_values_ascending_idx ON resource_store.indexed_values (slot, among, number, text, lineage) WHERE among IS NOT NULL;
CREATE INDEX indexed_values_descending_idx ON resource_store.indexed_values (slot, among, (-number), text DESC, lineage) WHERE among IS NOT NULL;
CREATE STATISTICS resource_store.indexed_values_common (mcv) ON slot, among, number, text FROM resource_store.indexed_values;
CREATE STATISTICS resource_store.indexed_values_negated ON (-number) FROM resource_store.indexed_values;

-- The rows for a key and a root add up to its indexed_values at or below that root. Writers only add rows, so none waits for another.
CREATE TABLE resource_store.tallies (
    slot    bigint NOT NULL,
    count   bigint NOT NULL,
    -- Whether the collector wrote it, in place of others.
    summed  boolean NOT NULL DEFAULT false,
    number  numeric NOT NULL,
    text    bytea NOT NULL,
    lineage text COLLATE "C" NOT NULL,
    id      uuid NOT NULL DEFAULT gen_random_uuid(),
    CONSTRAINT tallies_pkey PRIMARY KEY (summed, slot, lineage, number, text, id)
) WITH (vacuum_truncate = off);

-- What a row's status slots say of its health, or null if it has none. The store works it out at each write. No index may cover it.
ALTER TABLE resource_store.resources ADD reported_health text COLLATE "C";
-- The same pass measures each row.
UPDATE resource_store.resources r SET reported_health = (
    SELECT (ARRAY['FAILED', 'PROGRESSING', 'READY', 'UNKNOWN'])[min(CASE
        WHEN stalled.holds AND NOT stalled.behind THEN 1 WHEN ready.holds IS NULL THEN 4 WHEN ready.behind OR NOT ready.holds THEN 2 ELSE 3 END)]
    FROM jsonb_each(CASE jsonb_typeof(r.status -> 'controllers') WHEN 'object' THEN r.status -> 'controllers' END) s (name, slot), LATERAL (
        SELECT jsonb_object_agg(type, jsonb_build_object(
            'holds', coalesce(condition -> 'status' IN ('"True"', 'true'), false),
            'behind', coalesce(CASE WHEN jsonb_typeof(slot -> 'observedGeneration') = 'number' THEN slot -> 'observedGeneration'
                WHEN jsonb_typeof(condition -> 'observedGeneration') = 'number' THEN condition -> 'observedGeneration' END < to_jsonb(r.generation), false)))
        FROM unnest(ARRAY['Ready', 'Stalled']) type,
             jsonb_path_query_first(slot, 'strict $.conditions[*] ? (@.type == $type)', jsonb_build_object('type', type), true) condition
        WHERE condition IS NOT NULL) found (conditions),
    jsonb_to_record(conditions -> 'Ready') ready (holds boolean, behind boolean),
    jsonb_to_record(conditions -> 'Stalled') stalled (holds boolean, behind boolean)
), (size, content_size) = (
    SELECT content + octet_length(concat(lineage, finalizers, owner_references, labels, status)), content FROM octet_length(concat(metadata, spec)) content);

-- Each subject has its own leases. To change a unique column waits for the writes that hold the row FOR KEY SHARE, and to renew does not.
DELETE FROM resource_store.leases;
ALTER TABLE resource_store.leases DROP CONSTRAINT leases_pkey,
    ADD subject text NOT NULL, ADD CONSTRAINT leases_pkey PRIMARY KEY (subject, name),
    ADD fence bigint GENERATED BY DEFAULT AS IDENTITY CONSTRAINT leases_fence_key UNIQUE;

-- What each manager last applied to a resource.
CREATE TABLE resource_store.applied (
    uid     uuid NOT NULL,
    manager text COLLATE "C" NOT NULL,
    held    jsonb NOT NULL,
    size    integer NOT NULL,
    CONSTRAINT applied_pkey PRIMARY KEY (uid, manager)
);
CREATE INDEX applied_manager_idx ON resource_store.applied (manager) WHERE manager <> '';

CREATE TABLE resource_store.tokens (
    id            uuid CONSTRAINT tokens_pkey PRIMARY KEY,
    digest        bytea NOT NULL CONSTRAINT tokens_digest_key UNIQUE,
    description   text NOT NULL,
    subject       text NOT NULL,
    role          text NOT NULL,
    grants        jsonb NOT NULL,
    issued_by     text NOT NULL,
    -- Whether it comes, at any remove, from a grant with delegate.
    delegated     boolean NOT NULL,
    -- It ends with each of these: the tokens that it comes from, the entry of an auth config with this digest, and the Organizations.
    issuers       uuid[] NOT NULL,
    anchor        text NOT NULL,
    organizations uuid[] NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    expires_at    timestamptz NOT NULL,
    last_used_at  timestamptz,
    revoked_at    timestamptz,
    revoked_by    text
);
CREATE INDEX tokens_issuer_idx ON resource_store.tokens (issued_by, id);

-- One row for each Organization that has a quota. What it uses is an upper bound, which is counted afresh before it refuses anything.
CREATE TABLE resource_store.quotas (
    lineage        text COLLATE "C" CONSTRAINT quotas_pkey PRIMARY KEY,
    max_resources  bigint,
    max_bytes      bigint,
    -- Null until they have been counted.
    used_resources bigint,
    used_bytes     bigint
) WITH (fillfactor = 10);

-- How much of the log each Organization holds, among the records up to change_floor.counted. None of its records is at or before pruned.
CREATE TABLE resource_store.history_shares (
    organization text COLLATE "C" CONSTRAINT history_shares_pkey PRIMARY KEY,
    bytes        bigint NOT NULL,
    pruned       bigint NOT NULL
) WITH (fillfactor = 30);
-- The floor is now only the last record that was pruned. No record is at or before aged, and total_bytes was counted_bytes at counted.
ALTER TABLE resource_store.change_floor ADD aged bigint, ADD counted bigint, ADD counted_bytes bigint;
UPDATE resource_store.change_floor SET aged = position, counted = position, counted_bytes = total_bytes;

-- A spec and its annotations are stored once, and no record has a copy. They move here when they are replaced, or their resource is removed.
CREATE TABLE resource_store.past_contents (
    uid            uuid NOT NULL,
    -- The first revision that has other content, or the largest bigint if there is none.
    until          bigint NOT NULL,
    metadata       jsonb NOT NULL,
    spec           jsonb NOT NULL,
    other_versions jsonb
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = off);
-- A copy keeps the compression that it has. This stops PostgreSQL from trying again where it failed.
ALTER TABLE resource_store.past_contents
    ALTER metadata SET STORAGE EXTERNAL, ALTER spec SET STORAGE EXTERNAL, ALTER other_versions SET STORAGE EXTERNAL,
    ALTER metadata SET STATISTICS 0, ALTER spec SET STATISTICS 0, ALTER other_versions SET STATISTICS 0;

-- Records are compared with what followed them byte for byte, since jsonb takes 1.0 for 1.
INSERT INTO resource_store.past_contents (uid, until, metadata, spec)
SELECT r.uid, CASE WHEN r.type IN ('DELETED', 'MARKED_AND_DELETED') THEN 9223372036854775807 ELSE r.revision + 1 END, r.metadata, r.spec
FROM (
    SELECT uid, revision, type, metadata, spec, lead(metadata) OVER life AS next_metadata, lead(spec) OVER life AS next_spec
    FROM (
        SELECT uid, revision, type, metadata, spec FROM resource_store.changes
        UNION ALL
        SELECT uid, revision, type, metadata, spec FROM resource_store.pending_changes) records
    WINDOW life AS (PARTITION BY uid ORDER BY revision)
) r LEFT JOIN resource_store.resources live USING (uid)
WHERE record_image_ne((r.metadata, r.spec), (coalesce(next_metadata, live.metadata::jsonb), coalesce(next_spec, live.spec::jsonb)));
ALTER TABLE resource_store.past_contents ADD CONSTRAINT past_contents_pkey PRIMARY KEY (uid, until);
ALTER TABLE resource_store.pending_changes DROP metadata, DROP spec;

-- retired_bytes is the size of the past contents that the record counts for.
ALTER TABLE resource_store.changes DROP metadata, DROP spec, ADD retired_bytes bigint NOT NULL DEFAULT 0;
ALTER TABLE resource_store.changes ALTER retired_bytes SET STATISTICS 0;
UPDATE resource_store.changes r SET retired_bytes = pg_column_size(past.metadata) + pg_column_size(past.spec)
FROM resource_store.past_contents past
WHERE past.uid = r.uid AND past.until = CASE r.type WHEN 'DELETED' THEN 9223372036854775807 ELSE r.revision END;

-- LZ4 compresses several times faster than the default, but a server can be built without it.
DO $$ BEGIN
    ALTER TABLE resource_store.resources
        ALTER spec SET COMPRESSION lz4, ALTER status SET COMPRESSION lz4, ALTER metadata SET COMPRESSION lz4, ALTER other_versions SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
END $$;
