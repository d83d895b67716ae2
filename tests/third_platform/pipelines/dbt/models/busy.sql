select zone, count(*) as trips from {{ ref('paid') }} group by zone
