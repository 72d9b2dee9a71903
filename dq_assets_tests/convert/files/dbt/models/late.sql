{{ config(materialized='ephemeral') }} select * from {{ source('shop', 'orders') }} where id > 5
