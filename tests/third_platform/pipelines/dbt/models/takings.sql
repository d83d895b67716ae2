{{ config(materialized='external', location='/data/takings.parquet') }}
select station, sum(fare)::bigint as fare, now() as "at" from {{ ref('paid') }} group by station
