"""A small Dagster project in which a bad `orders` table keeps `revenue` from being rebuilt."""

import dagster as dg
import psycopg

from dq_assets.definitions import asset_checks


class Warehouse(dg.ConfigurableResource):
    url: str

    def run(self, sql: str) -> None:
        with psycopg.connect(self.url) as connection:
            connection.execute(sql)


@dg.asset
def customers(warehouse: Warehouse) -> None:
    warehouse.run("DROP TABLE IF EXISTS customers; CREATE TABLE customers AS SELECT id, email FROM raw.customers")


@dg.asset(deps=[customers])
def orders(warehouse: Warehouse) -> None:
    warehouse.run("DROP TABLE IF EXISTS orders; CREATE TABLE orders AS SELECT id, customer_id, amount FROM raw.orders")


@dg.asset(deps=[orders])
def revenue(warehouse: Warehouse) -> None:
    warehouse.run("DROP TABLE IF EXISTS revenue; CREATE TABLE revenue AS SELECT sum(amount) AS total FROM orders")


defs = dg.Definitions(
    assets=[customers, orders, revenue],
    asset_checks=asset_checks({customers.key: "customers", orders.key: "orders"}, blocking="High"),
    resources={"warehouse": Warehouse(url=dg.EnvVar("DQ_DATABASE_URL"))},
    executor=dg.in_process_executor,
)
