-- After shop.sql: every row is written again, into the same file and with no dead space left.
-- TRUNCATE or VACUUM FULL would give the table a new file, which tells dq at once that everything has changed.
SELECT format('CREATE TEMPORARY TABLE copy AS TABLE %I', name), format('DELETE FROM %I', name),
       format('VACUUM %I', name), format('INSERT INTO %I TABLE copy', name), 'DROP TABLE copy'
FROM unnest(ARRAY['products', 'customers', 'orders']) AS name \gexec
VACUUM ANALYZE products, customers, orders;
