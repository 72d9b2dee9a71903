# Each check's name begins with the verdict that Soda Core 3.5.6 gave on shop.sql.
variables:
  most: "200"
filter orders [late]:
  where: id > 5
configurations for customers:
  valid max for id: 4
checks for orders:
  - row_count > 0: {name: pass rows}
  - row_count = 20: {name: pass exact rows}
  - row_count != 20: {name: fail other rows}
  - row_count between 1 and 20): {name: fail open range}
  - row_count not between 1 and 19: {name: pass outside}
  - row_count same as customers: {name: fail same rows}
  - missing_count(code) = 0: {name: fail missing}
  - missing_count(code) < 2: {name: fail missing reached}
  - missing_count(code) <= 2: {name: pass missing reached}
  - missing_count(code) = 2: {name: pass missing exactly}
  - missing_count(code) = 0: {name: pass missing filtered, filter: id > 5}
  - missing_count(email) < 2: {name: fail marker, missing values: [N/A]}
  - missing_percent(code) < 10%: {name: fail share reached}
  - missing_percent(code) <= 10: {name: pass share reached}
  - missing_percent(code) <= 33.33: {name: pass share rounded, filter: id <= 6}
  - missing_percent(code) < 33.33: {name: fail share rounded, filter: id <= 6}
  - missing_count(code): {name: warn levels, warn: when > 0, fail: when > 5}
  - missing_count("Line"): {name: fail levels, warn: when > 0, fail: when >= 2}
  - duplicate_count(code) = 0: {name: fail duplicates}
  - duplicate_count(code) <= 1: {name: pass one key}
  - duplicate_count(id, code) = 0: {name: pass pair}
  - duplicate_count(country, "Line") = 0: {name: pass pair with nulls}
  - duplicate_percent(code) <= 5: {name: pass share of keys}
  - duplicate_percent(code) < 5: {name: fail share of keys}
  - invalid_count(status) <= 3: {name: fail letter case, valid values: [paid]}
  - invalid_count(status) = 0: {name: pass quote, valid values: [paid, PAID, "it''s"]}
  - invalid_count(country) = 0: {name: pass norway, valid values: [NO, SE]}
  - invalid_count(status) = 0: {name: fail forbidden, invalid values: [PAID]}
  - invalid_percent(status) <= 20: {name: pass share of all rows, valid values: [paid]}
  - invalid_count(code) = 0: {name: pass unanchored, valid regex: "[ac]"}
  - invalid_count(code) = 0: {name: fail anchored, valid regex: '^c\d+$'}
  - invalid_count(email) = 0: {name: fail email, valid format: email}
  - invalid_count(email) = 0: {name: pass email, valid format: email, missing values: [N/A]}
  - invalid_count(amount) = 0: {name: fail range, valid min: 20, valid max: 200}
  - invalid_count(ratio) = 0: {name: pass nan, valid min: 0}
  - invalid_count(code) = 0: {name: fail length, valid max length: 3}
  - max(amount) <= ${most}: {name: pass variable}
  - avg(amount) between 100 and 104: {name: fail average}
  - min_length(code) = 2: {name: pass shortest}
  - percentile(amount, 0.5) = 100: {name: pass median}
  - spread < 100: {name: fail own expression, spread expression: max(amount) - min(amount)}
  - total = 2100: {name: pass own query, total query: "SELECT sum(amount) FROM orders"}
  - values in (customer_id) must exist in customers (id): {name: fail orphan}
  - freshness(loaded_at) < 1d: {name: fail stale}
  - freshness(loaded_at): {name: warn stale, warn: when > 1d5h, fail: when > 2d}
  - freshness(day) < 1d: {name: pass yesterday}
  - failed rows: {name: fail condition, fail condition: status <> 'paid'}
  - failed rows: {name: pass unknown condition, fail condition: customer_id > 9}
  - failed rows: {name: fail query, fail query: "SELECT * FROM orders WHERE amount > 190"}
  - schema: {name: pass columns, fail: {when required column missing: [id, code]}}
  - schema: {name: warn columns, warn: {when forbidden column present: ["e*"]}}
checks for orders [late]:
  - duplicate_count(code) = 0: {name: pass partition}
checks for customers:
  - invalid_count(id) = 0: {name: fail configured}
for each dataset T:
  datasets: [customers]
  checks:
    - row_count > 5: {name: fail each}
