select bad.* replace (
    case when bad.order_total < 0 then trusted.order_total else bad.order_total end as order_total
)
from bad
left join trusted using (order_id)
