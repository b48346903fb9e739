import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tests.support import ROOT
from tools.sync import chapters, definitions, shown, sync, wanted

STEP = ("loss", "objective", "schedule", "update", "parallel", "muon", "averaging")
TAUGHT = [
    *(ROOT / "transformer/model").glob("*.py"),
    *(ROOT / "transformer/decoding").glob("*.py"),
    *(ROOT / f"transformer/training/{name}.py" for name in STEP),
    ROOT / "transformer/regularisers/consistency.py",
]


@pytest.mark.parametrize("path", chapters(), ids=lambda path: path.stem)
def test_no_cell_has_drifted_from_the_package(path):
    for cell in nbformat.read(path, 4).cells:
        assert wanted(cell, ROOT) in (None, cell.source), "run `make sync`"


def test_every_definition_of_model_step_and_search_is_shown():
    markers = [shown(cell) for path in chapters() for cell in nbformat.read(path, 4).cells]
    seen = {(ROOT / file, name) for file, names in filter(None, markers) for name in names}
    assert {(path, name) for path in TAUGHT for name in definitions(path)} - seen == set()


class Book:
    """A package of one function, and a notebook that shows it."""

    def __init__(self, root):
        self.root, self.path = root, root / "chapter.ipynb"
        (root / "transformer").mkdir()
        self.define(1)
        nbformat.write(new_notebook(cells=[new_code_cell("# transformer/a.py: f")]), self.path)
        assert self.sync() == []

    def define(self, value):
        (self.root / "transformer/a.py").write_text(
            f"@cache\ndef f():\n    return {value}\n\nX = 0"
        )

    def edit(self, old, new):
        self.path.write_text(self.path.read_text().replace(old, new))

    def sync(self, force=False):
        return sync(self.path, self.root, force)

    @property
    def cell(self):
        return nbformat.read(self.path, 4).cells[0].source


def test_a_change_in_the_package_reaches_the_notebook(tmp_path):
    (book := Book(tmp_path)).define(2)
    assert book.sync() == []
    assert book.cell == "# transformer/a.py: f\n@cache\ndef f():\n    return 2"


@pytest.mark.parametrize("forgotten", [False, True], ids=["metadata kept", "metadata lost"])
def test_an_edit_in_the_notebook_is_shown_and_kept_unless_forced(tmp_path, forgotten):
    (book := Book(tmp_path)).edit("return 1", "return 'mine'")
    if forgotten:
        book.edit('"synced"', '"other"')
    book.define(2)
    assert "+    return 'mine'" in book.sync()[0]
    assert "mine" in book.cell
    assert book.sync(force=True) == []
    assert book.cell.endswith("return 2")


def test_a_marker_may_be_edited_but_must_name_what_exists(tmp_path):
    (book := Book(tmp_path)).edit("a.py: f", "a.py: f, X")
    assert book.sync() == []
    assert book.cell.endswith("X = 0")
    book.edit("f, X", "gone")
    assert "does not define gone" in book.sync()[0]
