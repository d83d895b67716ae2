{{ config(materialized='incremental') }}
select t.trip, t.station, t.fare{{ var('typo', '') }} as fare, z.zone from {{ ref('stg_trips') }} t join {{ ref('zones') }} z on z.station = t.station
{% if is_incremental() %} where t.trip > (select max(trip) from {{ this }}) {% endif %}
