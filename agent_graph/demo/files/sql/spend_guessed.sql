-- A plausible draft. The staging model calls this column something else.
select customer_id, sum(order_total) as spend
from {{ ref('stg_orders') }}
group by customer_id
