models:
  - name: stg_customers
    columns:
      - {name: customer_id, data_tests: [not_null, unique]}
  - name: stg_orders
    columns:
      - {name: order_id, data_tests: [not_null, unique]}
