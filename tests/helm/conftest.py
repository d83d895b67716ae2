import pytest

from tests.helm.chart import render


@pytest.fixture(scope="session")
def everything():
    return render("everything")
