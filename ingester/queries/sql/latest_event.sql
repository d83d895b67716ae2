SELECT event_time FROM lineage.newest_event()
