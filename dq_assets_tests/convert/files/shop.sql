-- Each column has a fault on which the tools' definitions differ: NULLs, repeated keys, letter case or NaN.
CREATE TABLE customers AS SELECT id, id < 5 AS is_active FROM generate_series(1, 5) AS id;
CREATE TABLE orders AS
SELECT
    id,
    CASE WHEN id = 1 THEN 9 WHEN id = 2 THEN NULL ELSE id % 5 + 1 END AS customer_id,
    CASE WHEN id <= 3 THEN 'same' WHEN id <= 5 THEN NULL ELSE 'c' || id END AS code,
    CASE WHEN id <= 2 THEN NULL ELSE id END AS "Line",
    CASE WHEN id <= 3 THEN 'PAID' WHEN id = 4 THEN NULL WHEN id = 5 THEN 'it''s' ELSE 'paid' END AS status,
    CASE WHEN id = 1 THEN 'N/A' WHEN id = 2 THEN NULL WHEN id = 3 THEN 'zoë@example.org' ELSE 'a@example.org' END AS email,
    CASE WHEN id = 1 THEN 'NaN' WHEN id = 2 THEN NULL ELSE id * 1.5 END AS ratio,
    CASE WHEN id = 1 THEN 'NO' ELSE 'SE' END AS country,
    id * 10 AS amount,
    now() - interval '30 hours' AS loaded_at,
    current_date - 1 AS day
FROM generate_series(1, 20) AS id;
