INSERT INTO store.staged (event_ids, runs, uses, versions, history, tests, edges, jobs, datasets)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
