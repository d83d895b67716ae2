-- What the site has set. The views of owners, tags, descriptions and edges show it too, beside what was sent.

CREATE OR REPLACE VIEW lineage.annotations AS
SELECT kind, position, namespace, name, source, target, owners, fields, tags, description, expect_every, hidden, dashboard
FROM store.annotations WHERE (SELECT store.is_unlimited());

CALL store.describe('annotations', 'The entries of the site''s file, as `ingester annotations apply` stored them. What one does not say is null.',
    'kind', '`dataset`, `job` or `edge`.',
    'position', 'Its place among the entries of its kind, from 1.',
    'namespace', 'A pattern for the whole canonical namespace.',
    'name', 'A pattern for the whole canonical name.',
    'source', 'The namespace and name of an edge''s source.',
    'target', 'Those of its target.',
    'owners', 'The owners that it adds.',
    'fields', 'The fields that its tags are for.',
    'tags', 'Pairs of key and value.',
    'description', 'The description that it gives.',
    'expect_every', 'How often a write is due, or `never`.',
    'hidden', 'Whether it hides what it matches.',
    'dashboard', 'Whether what it matches is a dashboard.');

CREATE OR REPLACE VIEW lineage.annotated AS
SELECT CASE WHEN of_job THEN 'job' ELSE 'dataset' END AS kind, namespace, name, owners,
       (SELECT coalesce(jsonb_agg(jsonb_build_object('field', field, 'key', key, 'value', value)), '[]')
        FROM store.site_tags t WHERE (t.id, t.of_job) = (own.id, own.of_job)) AS tags,
       description, expect_every, is_hidden, is_dashboard
FROM (SELECT d.namespace, d.name, a.id, of_job, owners, description, expect_every, is_hidden, is_dashboard
      FROM store.visible_datasets d JOIN store.annotated_members a ON a.dataset_id = d.id
      UNION ALL
      SELECT j.namespace, j.name, a.id, of_job, owners, description, expect_every, is_hidden, is_dashboard
      FROM store.visible_jobs j JOIN store.described a ON a.id = j.id AND of_job) AS own;

CALL store.describe('annotated', 'What the site has set for each name of each dataset and job that an entry matches.',
    'kind', '`dataset` or `job`.',
    'namespace', 'Its namespace, as sent.',
    'name', 'Its name, as sent.',
    'owners', 'Those of every entry that matches.',
    'tags', 'An array of objects with `field`, `key` and `value`.',
    'description', 'That of the last entry to give one, like the next three.',
    'expect_every', 'How often a write is due, or `never`.',
    'is_hidden', 'Whether it is left out of edges, search, lists and incidents.',
    'is_dashboard', 'Whether impact lists it as a dashboard.');
