-- The letters that match a filter, without their bytes. A null matches everything.
SELECT id::text, reason, detail, kafka_topic, kafka_partition, kafka_offset, element, target, received_at,
       replayed_at, octet_length(value) AS bytes
FROM store.dead_letters
WHERE ($1::text[] IS NULL OR reason = ANY ($1))
  AND ($2::text IS NULL OR kafka_topic = $2)
  AND ($3::text IS NULL OR target = $3)
  AND ($4::timestamptz IS NULL OR received_at >= $4)
  AND ($5::timestamptz IS NULL OR received_at < $5)
  AND ($6::boolean IS NULL OR (replayed_at IS NOT NULL) = $6)
  AND ($7::text[] IS NULL OR id::text ^@ ANY ($7))
