-- Fills a database in format 1 with as many Organizations as the setting bench.organizations says. Each has, by its number j:
--   0             itself
--   1 to 99       widgets, of which the first is being deleted
--   100 to 9999   gadgets. Nine in ten have a status, one in 20 an owner, and one in 1,000 a spec of 100 KB
--   10000 and up  gadgets that are gone
-- History has the tombstones, those that are gone, and a sixth of the others.

-- The rows are right as they are, and indexes are quicker to build afterwards.
SET session_replication_role = replica;
SET work_mem = '256MB';
SET maintenance_work_mem = '512MB';
SET jit = off;
CREATE TEMPORARY TABLE dropped AS
    SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'resource_store' AND indexname NOT LIKE '%pkey';
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN SELECT 'DROP INDEX resource_store.' || indexname FROM dropped LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- As real ones do, uids rise with time.
CREATE FUNCTION pg_temp.uid(o int, j int) RETURNS uuid LANGUAGE sql IMMUTABLE
    RETURN ('0190' || lpad(to_hex(o * 20000 + j), 8, '0') || '70008000' || lpad(to_hex(hashint4(o * 20000 + j)), 12, '0'))::uuid;

INSERT INTO resource_store.resources (uid, api_version, kind, plural, name, discriminator, lineage, spec)
SELECT gen_random_uuid(), 'rise.dev/v1alpha1', 'ResourceDefinition', 'resourcedefinitions', name, left(md5(name), 8), 'resourcedefinitions,' || name || ',', spec
FROM jsonb_array_elements(current_setting('bench.definitions')::jsonb) spec, concat(spec ->> 'plural', '.', spec ->> 'group') name;

CREATE TEMPORARY VIEW places AS
SELECT o, j, w, depth, j >= 10000 AS gone, depth > 0 AND w = 1 AND j < 10000 AS tombstone, depth = 2 AND j % 10 <> 9 AS reported,
       now() - interval '1 day' + (o * 20000 + j) * interval '10 ms' AS born,
       'organizations,org-' || o || ',' || CASE WHEN depth > 0 THEN 'widgets,widget-' || w || ',' ELSE '' END AS branch
FROM generate_series(1, current_setting('bench.organizations')::int) o, generate_series(0, 10019) j,
     LATERAL (SELECT CASE WHEN j = 0 THEN 0 WHEN j < 100 THEN 1 ELSE 2 END AS depth, CASE WHEN j < 100 THEN j ELSE 1 + j % 99 END AS w) level;

INSERT INTO resource_store.resources (
    uid, parent_uid, ancestor_uids, api_version, kind, plural, name, discriminator, lineage, revision, created_at, updated_at,
    labels, finalizers, owner_references, deletion_timestamp, deletion_cause, status, spec)
SELECT pg_temp.uid(o, j), (ARRAY[pg_temp.uid(o, 0), pg_temp.uid(o, w)])[depth], (ARRAY[pg_temp.uid(o, 0), pg_temp.uid(o, w)])[1:depth],
    CASE depth WHEN 0 THEN 'rise.dev/v1alpha1' ELSE 'example.dev/v1' END,
    (ARRAY['Organization', 'Widget', 'Gadget'])[depth + 1], (ARRAY['organizations', 'widgets', 'gadgets'])[depth + 1],
    CASE depth WHEN 0 THEN 'org-' || o WHEN 1 THEN 'widget-' || j ELSE 'gadget-' || j END,
    lpad(to_hex(o * 20000 + j), 8, 'z'), branch || CASE depth WHEN 2 THEN 'gadgets,gadget-' || j || ',' ELSE '' END,
    1 + reported::int + (tombstone OR gone)::int, born, born + interval '2 s',
    jsonb_build_object('env', 'prod', 'team', 'team-' || j % 40),
    CASE WHEN tombstone AND depth = 1 THEN '{system.rise.dev/cascade-deletion}' WHEN tombstone THEN '{example.dev/hold}' ELSE '{}' END::text[],
    CASE WHEN depth = 2 AND j % 20 = 7 AND w > 2 THEN jsonb_build_array(jsonb_build_object(
        'uid', pg_temp.uid(o, 2), 'apiVersion', 'example.dev/v1', 'kind', 'Widget', 'name', 'widget-2', 'blockOwnerDeletion', true)) ELSE '[]' END,
    CASE WHEN tombstone THEN born + interval '2 s' END,
    CASE WHEN tombstone THEN (
        SELECT jsonb_build_object('requestedBy', 'dev', 'origin', widget) ||
               CASE depth WHEN 2 THEN jsonb_build_object('owner', widget, 'blocking', true, 'relationship', 'STRUCTURAL_CHILD') ELSE '{}' END
        FROM jsonb_build_object('uid', pg_temp.uid(o, w), 'apiVersion', 'example.dev/v1', 'kind', 'Widget', 'lineage', branch) widget) END,
    CASE WHEN NOT reported THEN '{}' WHEN j % 100 = 42 THEN failed ELSE ready END,
    CASE WHEN depth = 0 THEN jsonb_build_object('displayName', 'Organization ' || o)
         WHEN j % 1000 = 500 THEN spec || jsonb_build_object('env', (
             SELECT jsonb_object_agg('KEY_' || k, left(md5(concat(o, ' ', j, ' ', k)), 26)) FROM generate_series(1, 2500) k))
         ELSE spec || jsonb_build_object('image', 'images.example.com/shop/checkout:4.' || j || '.' || o, 'replicas', j % 7) END
FROM places, (
    SELECT current_setting('bench.spec')::jsonb AS spec,
        '{"controllers": {"gadgets.example.dev": {"observedGeneration": 1, "address": "10.0.0.1", "conditions": [
            {"type": "Ready", "status": "True", "reason": "Running", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}}'::jsonb AS ready,
        '{"controllers": {"gadgets.example.dev": {"observedGeneration": 1, "conditions": [
            {"type": "Ready", "status": "False"}, {"type": "Stalled", "status": "True", "reason": "NoImage"}]}}}'::jsonb AS failed
    OFFSET 0) constants;

INSERT INTO resource_store.changes (
    position, token, total_bytes, logged_at, type, actor, uid, parent_uid, revision, generation, created_at, updated_at, deletion_timestamp,
    api_version, kind, plural, discriminator, lineage, ancestor_uids, finalizers, owner_references, labels, metadata, deletion_cause, spec, status)
SELECT row_number() OVER log, uuid_hash_extended(r.uid, c.revision), sum(300 + pg_column_size(r.spec) + pg_column_size(c.status)) OVER log,
    r.updated_at, c.type, c.actor, r.uid, r.parent_uid, c.revision, r.generation, r.created_at, r.updated_at, c.deleted,
    r.api_version, r.kind, r.plural, r.discriminator, r.lineage, r.ancestor_uids, r.finalizers, r.owner_references, r.labels, r.metadata, c.cause, r.spec, c.status
FROM places p JOIN resource_store.resources r ON r.uid = pg_temp.uid(o, j), LATERAL (VALUES
    (true, 'CREATED', 'dev', 1, '{}'::jsonb, NULL::timestamptz, NULL::jsonb),
    (reported, 'STATUS_UPDATED', 'gadgets.example.dev', 2, r.status, NULL, NULL),
    (tombstone, 'MARKED_FOR_DELETION', 'dev', r.revision, r.status, r.deletion_timestamp, r.deletion_cause),
    (gone, 'DELETED', 'dev', r.revision, r.status, NULL, NULL)
) c (happened, type, actor, revision, status, deleted, cause)
WHERE c.happened AND (tombstone OR gone OR j % 6 = 2)
WINDOW log AS (ORDER BY r.uid, c.revision);

DELETE FROM resource_store.resources WHERE uid = ANY(ARRAY(SELECT pg_temp.uid(o, j) FROM places WHERE gone));

DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN SELECT indexdef FROM dropped LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
