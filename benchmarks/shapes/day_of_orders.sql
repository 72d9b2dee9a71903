-- After shop.sql: day number :day of the orders. New values come from other orders, so faults keep their usual rates.
SELECT setseed(:day / 1000.0);

-- 1% more orders.
INSERT INTO orders
SELECT order_id + :orders, customer_id, product_id, status, currency, quantity, amount,
       'INV-' || lpad((substr(invoice_no, 5)::bigint + :orders)::text, 9, '0'),
       ordered_at + :orders * interval '1 second', shipped_at + :orders * interval '1 second'
FROM orders
WHERE order_id > (:day - 1) * (:orders / 100) AND order_id <= :day * (:orders / 100)
ORDER BY order_id;

-- 0.1% of the orders change, anywhere in the table.
WITH drawn AS MATERIALIZED (
    SELECT ceil(random() * :orders)::bigint AS changed_id, ceil(random() * :orders)::bigint AS other_id
    FROM generate_series(1, :orders / 1000)
)
UPDATE orders
SET customer_id = other.customer_id, status = other.status, quantity = other.quantity, amount = other.amount
FROM (SELECT changed_id, min(other_id) AS other_id FROM drawn GROUP BY changed_id) AS pairs
JOIN orders AS other ON other.order_id = pairs.other_id
WHERE orders.order_id = pairs.changed_id;
