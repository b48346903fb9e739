import pytest

from tests.book.building import build
from tests.support import ROOT


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Built once for the tests of its pages, its slides and its PDF. Do not change it."""
    return build(ROOT, tmp_path_factory.mktemp("site"), "")
