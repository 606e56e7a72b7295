DELETE FROM resource_store.changes WHERE position <= (SELECT position FROM resource_store.change_floor);
-- Each record gets its own copy of its content, which takes room that the size of the log leaves out.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['pending_changes', 'changes'] LOOP
        EXECUTE format($copy$
            ALTER TABLE resource_store.%1$I ADD metadata jsonb, ADD spec jsonb;
            ALTER TABLE resource_store.%1$I ALTER metadata SET STORAGE EXTERNAL, ALTER spec SET STORAGE EXTERNAL;
            UPDATE resource_store.%1$I r SET (metadata, spec) = (
                (SELECT metadata, spec FROM resource_store.past_contents WHERE uid = r.uid AND until > r.revision ORDER BY until LIMIT 1)
                UNION ALL
                SELECT metadata, spec FROM resource_store.resources WHERE uid = r.uid
                UNION ALL
                SELECT '{}', '{}'
                LIMIT 1);
            ALTER TABLE resource_store.%1$I ALTER metadata SET NOT NULL, ALTER spec SET NOT NULL
        $copy$, name);
    END LOOP;
END
$$;
DROP TABLE resource_store.past_contents, resource_store.history_shares, resource_store.quotas, resource_store.tokens, resource_store.applied,
    resource_store.indexed_values, resource_store.tallies, resource_store.rebuilds, resource_store.uses;
DELETE FROM resource_store.leases;
ALTER TABLE resource_store.leases DROP subject, DROP fence, ADD CONSTRAINT leases_pkey PRIMARY KEY (name);
ALTER TABLE resource_store.resources DROP reported_health, DROP size, DROP content_size, DROP protected, DROP other_versions;
ALTER TABLE resource_store.changes DROP size, DROP protected, DROP retired_bytes;
ALTER TABLE resource_store.pending_changes DROP size, DROP protected, DROP CONSTRAINT pending_changes_pkey;
CREATE INDEX pending_changes_xid_idx ON resource_store.pending_changes (xid);
ALTER TABLE resource_store.change_floor DROP singleton, DROP aged, DROP counted, DROP counted_bytes;
ALTER TABLE resource_store.catalog DROP singleton, DROP digest_key;
