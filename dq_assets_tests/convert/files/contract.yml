# Each check's name begins with the verdict that Soda Core 4.28.0 gave on shop.sql.
dataset: db/soda/public/orders
variables:
  MOST: {default: 190}
columns:
  - name: id
    data_type: integer
    checks:
      - missing: {name: pass missing}
      - duplicate: {name: pass unique}
  - name: customer_id
    checks:
      - invalid: {name: fail orphan, valid_reference_data: {dataset: db/soda/public/customers, column: id}}
  - name: code
    checks:
      - missing: {name: fail missing}
      - missing: {name: fail share reached, qualifier: a, threshold: {metric: percent, must_be_less_than: 10}}
      - missing: {name: pass share reached, qualifier: b, threshold: {metric: percent, must_be_less_than_or_equal: 10}}
      - missing: {name: warn level, qualifier: c, threshold: {must_be: 0, level: warn}}
      - missing:
          name: warn additional
          qualifier: d
          threshold: {must_be_less_than: 5, additional: {must_be: 0, level: warn}}
      - duplicate: {name: fail duplicates}
      - duplicate: {name: pass surplus, qualifier: a, threshold: {must_be_less_than_or_equal: 2}}
      - duplicate: {name: fail surplus, qualifier: b, threshold: {must_be_less_than: 2}}
      - duplicate: {name: fail share of filled, qualifier: c, threshold: {metric: percent, must_be_less_than: 11}}
      - duplicate: {name: pass marker, qualifier: d, missing_values: [same]}
      - invalid: {name: pass unanchored, valid_format: {name: letter, regex: "[ac]"}}
      - invalid: {name: fail length, qualifier: a, valid_max_length: 3}
  - name: Line
    checks:
      - missing: {name: pass filtered, filter: id > 2}
  - name: status
    valid_values: [paid]
    checks:
      - invalid: {name: fail letter case}
      - invalid: {name: pass share of all rows, qualifier: a, threshold: {metric: percent, must_be_less_than: 21}}
      - invalid: {name: pass own settings, qualifier: b, invalid_values: [void]}
  - name: email
    missing_values: [N/A]
    checks:
      - missing: {name: pass marker counted, threshold: {must_be: 2}}
  - name: country
    checks:
      - invalid: {name: pass norway, valid_values: [NO, SE]}
  - name: amount
    checks:
      - invalid: {name: fail range, valid_min: 20, valid_max: 200}
      - aggregate:
          name: pass average
          function: avg
          threshold: {must_be_between: {greater_than: 100, less_than_or_equal: 105}}
      - aggregate:
          name: fail outside
          qualifier: a
          function: max
          threshold: {must_be_not_between: {less_than: 100, greater_than: 200}}
checks:
  - schema: {name: pass schema, allow_extra_columns: true}
  - schema: {name: fail extra columns, qualifier: a}
  - row_count: {name: pass rows}
  - row_count: {name: fail rows, qualifier: a, threshold: {must_be_greater_than: 20}}
  - duplicate: {name: pass pair, columns: [id, code]}
  - duplicate: {name: fail null pair, qualifier: a, columns: [Line, day]}
  - freshness: {name: fail stale, column: loaded_at, threshold: {unit: hour, must_be_less_than: 29}}
  - freshness: {name: pass fresh, qualifier: a, column: loaded_at, threshold: {unit: day, must_be_less_than: 2}}
  - freshness: {name: fail yesterday, qualifier: b, column: day, threshold: {unit: hour, must_be_less_than: 24}}
  - metric: {name: pass expression, expression: max(amount) - min(amount), threshold: {must_be: 190}}
  - metric: {name: fail query, qualifier: a, query: SELECT sum(amount) FROM orders, threshold: {must_not_be: 2100}}
  - failed_rows: {name: fail variable, expression: "amount > ${var.MOST}"}
  - failed_rows: {name: pass no rows, qualifier: a, query: SELECT * FROM orders WHERE amount < 0}
