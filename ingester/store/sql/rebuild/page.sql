SELECT ARRAY(SELECT DISTINCT id
             FROM (SELECT {key} AS id FROM store.{table} WHERE {key} >= $1 AND {condition} ORDER BY {key} LIMIT $2) AS page
             ORDER BY id)
