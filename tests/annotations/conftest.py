from tests.store.relations.conftest import shared, store  # noqa: F401
