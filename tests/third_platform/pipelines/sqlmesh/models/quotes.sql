MODEL (name money.quotes, kind FULL, cron '@hourly', audits (not_null(columns := (quote))));
SELECT t.city, t.price * s.factor AS quote FROM money.tariffs t JOIN raw.seasons s ON s.city = t.city
