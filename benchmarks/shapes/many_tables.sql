SELECT format($$
    CREATE TABLE t%s AS
    SELECT i AS id, CASE WHEN i %% 401 <> %1$s THEN 'user' || i || '@example.com' END AS email,
           (ARRAY['new', 'open', 'done'])[1 + i %% 3] AS status, i %% (95 + %1$s %% 10) AS score,
           'C' || lpad(i::text, 4, '0') AS code, i %% 1000 + 1 AS parent_id
    FROM generate_series(1, 1000 - %1$s %% 2) AS i$$, n)
FROM generate_series(0, :tables - 1) AS n \gexec
