-- Events with JSON and arrays, made from the shop's orders, for other_rules.csv.
CREATE TABLE events AS
SELECT order_id AS event_id, (order_id % 10000)::int AS sender_id, status, ordered_at,
       to_char(ordered_at, 'DD/MM/YYYY HH24:MI') || CASE WHEN order_id % 997 = 0 THEN 'h' ELSE '' END AS typed_at,
       ARRAY[status, currency] AS tags,
       jsonb_build_object(
           'invoice', invoice_no, 'at', ordered_at,
           'user', jsonb_build_object('id', customer_id, 'age', order_id % 121 + (order_id % 2003 = 0)::int * 200,
                                      'email', 'u' || customer_id || '@example.com'),
           'lines', jsonb_build_array(jsonb_build_object('product', product_id, 'qty', quantity),
                                      jsonb_build_object('product', 1 + order_id % 20000, 'qty', 1))) AS payload
FROM orders;
VACUUM ANALYZE events;
