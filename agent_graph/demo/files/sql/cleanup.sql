ALTER TABLE shop.customers DROP COLUMN legacy_code;
ALTER TABLE shop.orders RENAME COLUMN coupon TO coupon_code;
ALTER TABLE shop.orders ADD COLUMN channel TEXT;
