name: shop
profile: shop
models:
  shop:
    staging: {+materialized: view, +schema: staging}
    marts: {+materialized: table, +schema: marts}
