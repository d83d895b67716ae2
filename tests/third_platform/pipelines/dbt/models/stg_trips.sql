select trip, station, fare from {{ source('lake', 'trips') }}
