import pytest
from files.command import run, save


@pytest.fixture
def clean(tmp_path):
    return lambda content, *flags: run("clean", save(tmp_path, content), *flags)
