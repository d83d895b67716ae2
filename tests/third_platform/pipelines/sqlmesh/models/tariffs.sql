MODEL (name money.tariffs, kind FULL, cron '@hourly');
SELECT city, price FROM raw.prices
