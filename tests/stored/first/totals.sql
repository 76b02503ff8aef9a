select order_id, order_total from shop.orders
