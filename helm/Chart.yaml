apiVersion: v2
name: lineage-ingester
description: Turns OpenLineage events in Kafka into Postgres rows, losing none, in any order.
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.27.0-0"
