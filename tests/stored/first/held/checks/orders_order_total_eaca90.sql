select *
from shop.orders
where not (order_total >= 0)
