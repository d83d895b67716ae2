MODEL (name money.dear, kind VIEW, cron '@hourly');
SELECT city, price FROM money.tariffs WHERE price > 1
