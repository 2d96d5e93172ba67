import pytest

from tests.support.scripted_students import scripted_students


@pytest.fixture
def played(monkeypatch):
    return scripted_students(monkeypatch)
