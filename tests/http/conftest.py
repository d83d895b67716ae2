from tests.http.support import platform_server, platform_url  # noqa: F401
