"""All Kafka I/O, through confluent-kafka: the batch source, the publisher and topic administration."""
