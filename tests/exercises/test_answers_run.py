"""The chapters' conftest.py, on a notebook whose answers are right and wrong in each way."""

import re
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests.support import ROOT, python

ANSWERS = [
    ("assert made_by_the_last_cell == 1", "PASSED"),
    ('check("reach", lambda k, dilations: k // 2 * sum(dilations))', "PASSED"),
    ("1 / 0", "FAILED"),
    ("assert made_by_the_last_cell == 2", "FAILED"),
    ('check("reach", lambda k, dilations: k * sum(dilations))', "FAILED"),
    ('check("reach", None)', "FAILED"),
]


@pytest.mark.slow
def test_nbval_runs_the_answers_and_fails_on_an_error_an_assertion_or_a_check(tmp_path):
    cells = [new_markdown_cell("## Exercises")]
    for number, (code, _) in enumerate(ANSWERS, start=1):
        task = f"**{number}. Implement.** Not run:\n\n```python\nbroken(\n```"
        fold = f"<details><summary>Answer</summary>\n\n```python\n{code}\n```\n\n</details>"
        cells.append(new_markdown_cell(f"{task}\n\n{fold}"))
    cells.append(new_code_cell("from transformer.exercises import check"))
    cells.append(new_code_cell("made_by_the_last_cell = 1"))
    nbformat.write(new_notebook(cells=cells), tmp_path / "chapter.ipynb")
    shutil.copy(ROOT / "notebooks/conftest.py", tmp_path)

    done = python("-m", "pytest", "-v", "--nbval", "--nbval-current-env", tmp_path, cwd=ROOT)
    assert re.findall(r"Answer \d block 1 (PASSED|FAILED)", done.stdout) == [r for _, r in ANSWERS]
    assert "4 failed, 4 passed" in done.stdout
    assert "Likely slip: Each layer adds k steps" in done.stdout
