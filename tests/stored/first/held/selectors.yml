selectors:
- name: warrant_may_run
  description: What may run while the incident is open.
  definition:
    union:
    - union:
      - method: fqn
        value: '*'
      - exclude:
        - method: fqn
          value: dim_customers
          children: true
        - method: fqn
          value: fct_coupon_usage
          children: true
        - method: fqn
          value: fct_revenue
          children: true
        - method: fqn
          value: fct_shipments
          children: true
        - method: fqn
          value: stg_orders
          children: true
        - method: source
          value: shop.raw.raw_orders
          children: true
    - method: fqn
      value: dim_customers
      indirect_selection: cautious
    - method: fqn
      value: fct_coupon_usage
      indirect_selection: cautious
    - method: fqn
      value: fct_shipments
      indirect_selection: cautious
    - method: fqn
      value: stg_orders
      indirect_selection: cautious
