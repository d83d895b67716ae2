SELECT r.from_rules AS rules_version, m.rules AS wanted_rules_version, r.step, r.events_done,
       greatest(coalesce(r.events_total, store.count_of_events()) - r.events_done, 0) AS events_left,
       true AS is_whole, r.masks, store.is_running(r) AS is_running
FROM store.rebuild r, (SELECT rules FROM store.migrations ORDER BY version DESC LIMIT 1) m
