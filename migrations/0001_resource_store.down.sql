DROP VIEW resource_store.resource_definitions;
DROP TABLE resource_store.change_floor, resource_store.changes, resource_store.pending_changes,
    resource_store.leases, resource_store.collection_hints,
    resource_store.catalog, resource_store.resources;
DROP FUNCTION resource_store.renew_catalog;
DROP DOMAIN resource_store.json_array, resource_store.json_object, resource_store.discriminator,
    resource_store.dns_name;
