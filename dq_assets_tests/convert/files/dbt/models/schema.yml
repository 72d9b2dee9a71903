sources:
  - name: shop
    schema: public
    tables:
      - name: customers
      - name: orders
        config:
          meta: {owner: sales}
          loaded_at_field: loaded_at
          freshness: {warn_after: {count: 1, period: day}, error_after: {count: 48, period: hour}}
        data_tests:
          - unique: {name: pass_expression_key, arguments: {column_name: "id || '-' || code"}}
          - not_null: {name: fail_quoted, arguments: {column_name: '"Line"'}}
          - dbt_utils.unique_combination_of_columns: {name: pass_pair, arguments: {combination_of_columns: [id, code]}}
          - dbt_utils.unique_combination_of_columns: {name: fail_null_pair, arguments: {combination_of_columns: [code, 'nullif(day, day)']}, config: {where: id > 3}}
          - dbt_expectations.expect_compound_columns_to_be_unique: {name: pass_null_pair, arguments: {column_list: [code, 'nullif(day, day)'], row_condition: id > 3}}
          - dbt_expectations.expect_table_row_count_to_be_between: {name: pass_rows, arguments: {min_value: 1, max_value: 20}}
          - dbt_expectations.expect_table_row_count_to_be_between: {name: fail_rows, arguments: {min_value: 20, strictly: true}}
          - dbt_expectations.expect_table_columns_to_contain_set: {name: pass_columns, arguments: {column_list: [ID, line]}}
          - dbt_expectations.expect_table_columns_to_match_set: {name: fail_columns, arguments: {column_list: [id]}}
          - dbt_expectations.expect_column_pair_values_A_to_be_greater_than_B: {name: pass_greater, arguments: {column_A: amount, column_B: id}}
          - dbt_utils.recency: {name: fail_recency, arguments: {datepart: hour, field: loaded_at, interval: 24}}
          - dbt_utils.equal_rowcount: {name: fail_equal_rows, arguments: {compare_model: ref('people')}}
        columns:
          - name: id
            data_tests:
              - unique: {name: pass_unique}
              - is_even: {name: fail_custom}
              - dbt_utils.accepted_range: {name: pass_range, arguments: {min_value: 1, max_value: 20}}
              - dbt_utils.accepted_range: {name: fail_exclusive, arguments: {min_value: 1, max_value: 20, inclusive: false}}
              - dbt_expectations.expect_column_to_exist: {name: pass_exists}
              - dbt_expectations.expect_column_values_to_be_of_type: {name: pass_left_out, arguments: {column_type: integer}}
              - not_null: {name: disabled, config: {enabled: false}}
          - name: customer_id
            data_tests:
              - relationships: {name: fail_orphan, arguments: {to: ref('people'), field: id}}
              - relationships: {name: pass_orphan_filtered, arguments: {to: ref('people'), field: id}, config: {where: id > 1}}
              - dbt_utils.relationships_where: {name: fail_inactive_parent, arguments: {to: ref('people'), field: id, from_condition: id > 1, to_condition: is_active}}
              - accepted_values: {name: pass_numbers, arguments: {values: [1, 2, 3, 4, 5, 9], quote: false}}
          - name: code
            data_tests:
              - unique: {name: fail_unique}
              - unique: {name: warn_one_key, config: {error_if: '>1'}}
              - unique: {name: pass_one_key, config: {error_if: '>1', warn_if: '>= 2'}}
              - unique: {name: fail_own_count, config: {fail_calc: 'coalesce(sum(n_records), 0)', error_if: '>2'}}
              - not_null: {name: fail_null}
              - not_null: {name: warn_null, config: {severity: warn}}
              - not_null: {name: fail_null_reached, config: {error_if: '>=2'}}
              - not_null: {name: warn_limited, config: {error_if: '>1', limit: 1}}
              - not_null: {name: warn_between, config: {error_if: between 3 and 5}}
              - dbt_utils.not_empty_string: {name: pass_not_empty}
              - dbt_utils.not_null_proportion: {name: fail_proportion, arguments: {at_least: 0.95}}
              - dbt_expectations.expect_column_values_to_match_regex: {name: fail_regex_null, arguments: {regex: '[ac]'}}
              - dbt_expectations.expect_column_values_to_match_regex: {name: pass_unanchored, arguments: {regex: '[AC]', flags: i, row_condition: code is not null}}
              - dbt_expectations.expect_column_values_to_not_match_regex: {name: pass_no_match, arguments: {regex: x}}
              - dbt_expectations.expect_column_value_lengths_to_be_between: {name: fail_length, arguments: {max_value: 3}}
              - dbt_expectations.expect_column_values_to_be_unique: {name: pass_unique_nulls, arguments: {row_condition: id > 3}}
          - name: status
            data_tests:
              - accepted_values: {name: fail_letter_case, arguments: {values: [paid, "it''s"]}}
              - accepted_values: {name: pass_quote, arguments: {values: [paid, PAID, "it''s"]}}
              - accepted_values: {name: warn_two_values, arguments: {values: [paid]}, config: {error_if: '>2'}}
              - dbt_utils.not_accepted_values: {name: fail_forbidden, arguments: {values: [PAID]}}
              - dbt_expectations.expect_column_values_to_be_in_set: {name: fail_set_null, arguments: {value_set: [paid, PAID, "it''s"]}}
              - dbt_expectations.expect_column_values_to_not_be_in_set: {name: pass_not_in_set, arguments: {value_set: [void]}}
          - name: ratio
            data_tests:
              - dbt_utils.accepted_range: {name: pass_nan, arguments: {min_value: 0}}
              - dbt_utils.expression_is_true: {name: pass_unknown, arguments: {expression: '> 0'}}
          - name: amount
            data_tests:
              - dbt_expectations.expect_column_values_to_be_between: {name: fail_template, arguments: {max_value: "{{ var('most') }}"}}
              - dbt_expectations.expect_column_mean_to_be_between: {name: pass_mean, arguments: {min_value: 100, max_value: 110}}
models:
  - name: people
    data_tests:
      - unique: {name: pass_alias, arguments: {column_name: id}}
  - name: late
    data_tests:
      - unique: {name: pass_ephemeral, arguments: {column_name: code}}
