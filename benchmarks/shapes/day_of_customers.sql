-- After day_of_orders.sql: the customers change at the same rates, and new ones have the faults of old ones.
INSERT INTO customers
SELECT customer_id + :orders / 4, 'new.' || email, phone, country, postcode, age,
       created_at + :orders / 4 * interval '7 seconds'
FROM customers
WHERE customer_id > (:day - 1) * (:orders / 400) AND customer_id <= :day * (:orders / 400);

WITH drawn AS MATERIALIZED (
    SELECT ceil(random() * (:orders / 4))::bigint AS customer_id FROM generate_series(1, :orders / 4000)
)
UPDATE customers SET email = 'moved.' || email, age = age + 1 WHERE customer_id IN (TABLE drawn);
