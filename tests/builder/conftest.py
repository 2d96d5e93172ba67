import pytest

from blocks.support.atomic import write_atomically
from golden.catalog.registry import Catalog
from tests.support.scripted_students import scripted_students


@pytest.fixture
def played(monkeypatch):
    return scripted_students(monkeypatch)


@pytest.fixture(scope="session")
def verdicts(tmp_path_factory):
    """The files that remember the verification of the benchmarks that most tests play, by name."""
    catalog = Catalog(tmp_path_factory.mktemp("verified"))
    return {name: catalog._memory(catalog.open(name).name) for name in ("supply-chain", "deliveries")}


@pytest.fixture(autouse=True)
def already_verified(verdicts, monkeypatch):
    """Each test has a new home, in which verifying those again would take seconds."""
    memory = Catalog._memory

    def remembered(catalog, name):
        path = memory(catalog, name)
        if name in verdicts and not path.exists():
            write_atomically(path, verdicts[name].read_bytes())
        return path

    monkeypatch.setattr(Catalog, "_memory", remembered)
