import pytest

from bench.audit.containers.accounting import account
from tests import media_files


@pytest.fixture(scope="session")
def clean():
    return media_files.clean_files()


@pytest.fixture(scope="session")
def ledger_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accounted")

    def read(name, content):
        (path := folder / name).write_bytes(content)
        return account(path, is_clip=name.startswith("clip"))

    return read
