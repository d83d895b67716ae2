image: { repository: lineage-ingester }
kafka: { brokers: "kafka:9092" }
database: { secret: postgres }
