-- Orders that refer to customers by UUID and to products by text, with notes of 200 to 700 characters.
-- A quarter of the orders are bad, each in one of four ways.
CREATE TABLE customers AS
SELECT md5('customer' || i)::uuid AS customer_id FROM generate_series(1, :orders / 4) AS i;

CREATE TABLE products AS
SELECT 'SKU-' || upper(left(md5('product' || i), 12)) AS sku FROM generate_series(1, 50000) AS i;

CREATE TABLE orders AS
SELECT md5('order' || i - (i % 10007 = 0)::int)::uuid AS order_id,
       md5(CASE WHEN i % 16 = 0 THEN 'gone' || i ELSE 'customer' || 1 + i * 7919 % (:orders / 4) END)::uuid AS customer_id,
       'SKU-' || upper(left(md5(CASE WHEN i % 16 = 4 THEN 'gone' || i ELSE 'product' || 1 + i * 613 % 50000 END), 12)) AS sku,
       CASE WHEN i % 16 = 8 THEN 'unknown' ELSE (ARRAY['placed', 'paid', 'shipped'])[1 + i % 3] END AS status,
       repeat(md5(i::text) || ' ', (6 + i % 15)::int) || CASE WHEN i % 16 = 12 THEN '<br>' ELSE 'end.' END AS notes
FROM generate_series(1::bigint, :orders) AS i;

ALTER TABLE customers ADD PRIMARY KEY (customer_id);
ALTER TABLE products ADD PRIMARY KEY (sku);
