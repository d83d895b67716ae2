SELECT gap_id, found_at, kafka_topic, kafka_partition, reason, first_offset, offsets, acknowledged_at, note FROM lineage.gaps
ORDER BY acknowledged_at IS NOT NULL, found_at DESC, gap_id LIMIT $1
