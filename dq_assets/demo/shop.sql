-- A small shop's landing tables. The lasting defects are planted here; those that come and go are in shop.py.
CREATE TABLE products (product_id int PRIMARY KEY, sku text, name text, price numeric(8, 2));
CREATE TABLE customers (
    customer_id int PRIMARY KEY, name text, email text, phone text, country text, birth_date date, currency text, note text
);
CREATE TABLE orders (
    order_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id int,
    product_id int,
    channel text,
    status text,
    quantity int,
    amount numeric(10, 2),
    ordered_at timestamptz,
    shipped_at timestamptz
);
CREATE TABLE stock_levels (product_id int PRIMARY KEY, on_hand int, counted_at timestamptz);
CREATE TABLE ad_spend (day date, channel text, cost numeric(8, 2), PRIMARY KEY (day, channel));
CREATE TABLE sales_report (month date PRIMARY KEY, units bigint);
CREATE TABLE import_log (id serial PRIMARY KEY, source_table text, row_count int, "timestamp" timestamptz DEFAULT now());

-- A number below `size` that is the same on every run. Columns drawn under different names have nothing in common,
-- so the only causes to be found are the ones that were planted.
CREATE FUNCTION draw(name text, n bigint, size int) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN abs(hashtext(name || n) % size);

INSERT INTO products
SELECT i, CASE WHEN i IN (57, 133) THEN 'sku ' || i ELSE 'SKU-' || lpad(i::text, 5, '0') END,
       (ARRAY['Oak', 'Linen', 'Copper', 'Wool', 'Stone'])[1 + i % 5] || ' '
           || (ARRAY['lamp', 'chair', 'kettle', 'blanket', 'bowl', 'shelf', 'mirror'])[1 + i % 7],
       9.5 + i * 37 % 180
FROM generate_series(1, 200) AS i;

INSERT INTO customers
SELECT i, CASE WHEN i % 700 = 0 THEN '.' ELSE given || ' ' || family END,
       CASE WHEN i % 173 = 0 THEN lower(given || '.' || family) || '(at)example.com'
            WHEN i % 400 = 0 THEN 'noreply@example.com'
            ELSE lower(given || '.' || family) || i || '@example.com' END,
       CASE WHEN draw('no phone', i, 9) = 0 THEN 'n/a' WHEN i % 31 = 0 THEN ''
            ELSE '+1 202 555 01' || lpad(draw('phone', i, 100)::text, 2, '0') END,
       (ARRAY['US', 'DE', 'FR', 'GB', 'JP'])[1 + i % 5],
       CASE WHEN i % 449 = 0 THEN DATE '1900-01-01' ELSE DATE '1955-01-01' + i * 7919 % 17000 END,
       CASE WHEN i % 250 = 1 THEN 'USD' ELSE (ARRAY['USD', 'EUR', 'EUR', 'GBP', 'JPY'])[1 + i % 5] END,
       CASE WHEN i % 1400 = 0 THEN 'Paid by phone, card 4111 1111 1111 1111' WHEN i % 20 = 0 THEN 'Leave at the door' END
FROM generate_series(1, 3000) AS i,
     LATERAL (SELECT (ARRAY['Ana', 'Ben', 'Chen', 'Dara', 'Eli', 'Fay', 'Gus'])[1 + i % 7] AS given,
                     (ARRAY['Ito', 'Khan', 'Lund', 'Meyer', 'Novak', 'Okoro'])[1 + i % 6] AS family) AS names;

-- The two newest products have never been counted.
INSERT INTO stock_levels SELECT product_id, product_id * 13 % 90 FROM products WHERE product_id <= 198;

-- Adds the orders placed since the latest one, with fewer at weekends.
CREATE PROCEDURE take_orders(until timestamptz) LANGUAGE sql AS $$
    INSERT INTO orders (customer_id, product_id, channel, status, quantity, amount, ordered_at, shipped_at)
    SELECT 1 + draw('customer', n, 3000), product_id, (ARRAY['web', 'app', 'store', 'marketplace'])[1 + draw('channel', n, 4)],
           (ARRAY['paid', 'shipped', 'delivered'])[1 + n % 3], 1 + n % 4, (1 + n % 4) * price, at,
           CASE WHEN n % 3 > 0 THEN at + interval '20 minutes' END
    FROM generate_series(
             (SELECT coalesce(max(ordered_at), date_trunc('day', until) - interval '70 days') FROM orders)
                 + interval '5 minutes',
             until, interval '5 minutes') AS at,
         LATERAL (SELECT extract(epoch FROM at)::bigint / 300 AS n) AS slot
    JOIN products ON product_id = 1 + draw('product', n, 200)
    WHERE extract(isodow FROM at) < 6 OR n % 4 > 0
    ORDER BY at
$$;

-- What the shop's own pipeline does each night.
CREATE PROCEDURE run_nightly_jobs(morning timestamptz) LANGUAGE sql AS $$
    CALL take_orders(morning);
    UPDATE stock_levels SET counted_at = morning - interval '1 hour';
    INSERT INTO ad_spend
    SELECT day, channel, budget + extract(doy FROM day) * 7 % 11
    FROM generate_series(1, 70) AS back,
         LATERAL (SELECT (morning AT TIME ZONE 'UTC')::date - back AS day) AS days,
         (VALUES ('search', 420), ('social', 260), ('display', 90)) AS channels (channel, budget)
    ON CONFLICT DO NOTHING;
    DELETE FROM sales_report;
    INSERT INTO sales_report SELECT date_trunc('month', ordered_at AT TIME ZONE 'UTC'), sum(quantity) FROM orders GROUP BY 1;
$$;
