from ingester.rules.jobs import kind_of


def test_only_a_dbt_model_replaces_all_that_it_writes():
    kinds = [("dbt", "MODEL"), ("DBT", "SEED"), ("SQLMESH", "MODEL"), (None, None)]
    assert [kind_of(b"j", b"j", *each).replaces for each in kinds] == [True, False, False, False]


def test_types_that_no_rule_reads_are_alike():
    task, dag, test = (kind_of(b"j", b"j", "AIRFLOW", type) for type in ("TASK", "DAG", "TEST"))
    assert task == dag != test
