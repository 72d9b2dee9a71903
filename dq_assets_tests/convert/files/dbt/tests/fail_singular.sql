-- Large orders.
select * from {{ source('shop', 'orders') }} where amount > 190
