package postgres

import "strings"

// PostgreSQL refuses updates and deletes on a published table from the moment that it loses its key. The guard is an
// event trigger that takes such a table out of Sluice's publications within the same statement. Only a superuser
// can create one, so Examine offers it and capture never does. One serves every installation.
const (
	guardName = "sluice_guard"

	guardStatements = `CREATE SCHEMA sluice_guard;
CREATE FUNCTION sluice_guard.unpublish() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE t record; BEGIN IF tg_tag LIKE '%PUBLICATION' THEN RETURN; END IF;
FOR t IN SELECT DISTINCT p.pubname, r.prrelid::regclass AS name FROM pg_class c
JOIN pg_publication_rel r ON r.prrelid = coalesce(pg_partition_root(c.oid), c.oid) JOIN pg_publication p ON p.oid = r.prpubid
WHERE p.pubname ~ '^sluice_.*_[a-z0-9]{10}$' AND p.pubupdate AND c.relkind = 'r' AND c.relreplident <> 'f' AND NOT EXISTS (
SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END)
LOOP EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', t.pubname, t.name); END LOOP; END $$;
CREATE EVENT TRIGGER sluice_guard ON ddl_command_end EXECUTE FUNCTION sluice_guard.unpublish()`
)

func guardRemedy() string { return strings.ReplaceAll(guardStatements, "\n", " ") }
