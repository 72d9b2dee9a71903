{{ config(alias='buyers') }} select * from {{ source('shop', 'customers') }}
