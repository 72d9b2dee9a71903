# The project behind ../manifest.json. Each test's name begins with the verdict that dbt 1.10.23 gave on shop.sql.
# It needs the packages dbt_utils and dbt_expectations.
name: small
profile: small
vars: {most: 190}
