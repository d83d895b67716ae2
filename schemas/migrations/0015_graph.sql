ALTER TABLE store.notes RENAME TO facet_history;
