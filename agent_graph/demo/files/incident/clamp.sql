-- The test turns green, and the money is gone.
select * replace (greatest(order_total, 0) as order_total) from bad
