select customer_id, sum(order_amount) as spend
from {{ ref('stg_orders') }}
group by customer_id
