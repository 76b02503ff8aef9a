sources:
  - name: raw
    database: warehouse
    tables:
      - name: raw_customers
      - name: raw_orders
