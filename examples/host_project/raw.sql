CREATE SCHEMA raw;
CREATE TABLE raw.customers AS SELECT id, 'customer' || id || '@example.com' AS email FROM generate_series(1, 200) AS id;
CREATE TABLE raw.orders AS SELECT id, id % 200 + 1 AS customer_id, 10 AS amount FROM generate_series(1, 1000) AS id;
