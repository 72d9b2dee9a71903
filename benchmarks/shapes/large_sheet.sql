-- 200 tables of 1,000 rows and 40 columns. Two of the hundred rules on each table fail.
SELECT format('CREATE TABLE t%s AS SELECT %s FROM generate_series(1, 1000) AS i', t, string_agg(format($$
    CASE WHEN %s <> 0 OR i %% 401 <> 0 THEN i * %1$s %% 990 END AS n%1$s,
    (ARRAY['AA', 'BB', 'CC', 'xx'])[1 + i %% 3 + (%1$s = 0 AND i %% 333 = 2)::int] AS c%1$s,
    (ARRAY['y', 'n'])[1 + (i + %1$s) %% 2] AS f%1$s,
    (i + %1$s) %% 7 AS k%1$s$$, n), ',' ORDER BY n))
FROM generate_series(0, 199) AS t, generate_series(0, 9) AS n
GROUP BY t \gexec
