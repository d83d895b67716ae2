from tests.store.relations.conftest import shared_url, store  # noqa: F401
