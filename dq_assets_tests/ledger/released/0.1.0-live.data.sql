CREATE TABLE places AS SELECT 'New  York' AS city, NULL::int AS "unit price";
CREATE TABLE ads (day date, cost int);
INSERT INTO ads VALUES ('2026-02-22', 100), ('2026-03-01', 1);
CREATE TABLE import_log (id int, source_table text, row_count int, "timestamp" timestamptz);
INSERT INTO import_log VALUES (1, 't', 5, '2026-03-01Z');
