SELECT gap_id, found_at, consumer_group, kafka_topic, kafka_partition, reason, first_offset, offsets,
       acknowledged_at, note
FROM lineage.gaps WHERE $1 OR acknowledged_at IS NULL ORDER BY gap_id
