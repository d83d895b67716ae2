MODEL (name money.brochure, kind FULL, cron '@hourly');
SELECT city, max(quote) AS top FROM money.quotes GROUP BY city
