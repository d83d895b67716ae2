SELECT letter_id, received_at, reason, detail, kafka_topic, kafka_partition, kafka_offset FROM lineage.dead_letters
WHERE replayed_at IS NULL ORDER BY received_at DESC, letter_id LIMIT $1
