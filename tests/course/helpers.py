"""Notebooks as students hand them in, and a way to run cells without a kernel."""

import json

from tools.course.notebooks import student_version, teacher_version
from tools.course.source import read_course

ASSIGNMENTS = read_course()
BY_NAME = {assignment.name[:2]: assignment for assignment in ASSIGNMENTS}
# It sleeps so as not to waste the processor, and never ends.
ENDLESS = "import time\n\ndef {name}(*arguments):\n    while True:\n        time.sleep(0.05)"


def marks_of(assignment):
    return {test.name: test.marks for test in assignment.of_kind("test")}


def cell_of(notebook, grade_id):
    cells = notebook.cells
    return next(c for c in cells if c.metadata.get("nbgrader", {}).get("grade_id") == grade_id)


def filled_in(assignment, blank=None, **answers):
    """A student version, or `blank`, with the solutions but for those given here. None is a gap."""
    teachers = teacher_version(assignment)
    notebook = blank or student_version(teachers)
    for name in (cell.name for cell in assignment.of_kind("answer")):
        if (text := answers.get(name, cell_of(teachers, f"answer-{name}").source)) is not None:
            cell_of(notebook, f"answer-{name}").source = text
    return notebook


def half_right(blank=None):
    """Assignment 1 with a wrong answer, a ready-made one and a gap. It earns 2 + 2 + 4 of 20."""
    warning = "import warnings\nwarnings.warn('harmless')\n"
    return filled_in(
        BY_NAME["01"],
        blank,
        causal_mask=f"def causal_mask(n, device=None):\n    exec({warning!r})\n"
        "    return torch.ones(n, n).tril() == 1",
        masked_softmax="def masked_softmax(scores, mask):\n    return scores.softmax(-1)",
        attention="from transformer import attention",
        packed_positions=None,
    )


HALF_MARKS = {"padding_mask": 2, "causal_mask": 2, "masked_softmax": 0, "attention": 0}
HALF_MARKS |= {"packed_mask": 4, "packed_positions": 0}


def as_colab_saves(notebook, keep_metadata=False):
    """Ids move into the metadata, the format goes back to 4.0, and outputs are added."""
    cells = []
    for index, cell in enumerate(notebook.cells):
        metadata = (dict(cell.metadata) if keep_metadata else {}) | {"id": f"Xy{index}z"}
        saved = {"cell_type": cell.cell_type, "source": cell.source.splitlines(True)}
        if cell.cell_type == "code":
            metadata |= {"colab": {"base_uri": "https://localhost:8080/"}, "outputId": "1f"}
            output = {"output_type": "stream", "name": "stdout", "text": ["Passed.\n"]}
            saved |= {"execution_count": index, "outputs": [output]}
        cells.append(saved | {"metadata": metadata})
    about = {"colab": {"provenance": []}, "kernelspec": {"name": "python3", "display_name": "3"}}
    saved = {"nbformat": 4, "nbformat_minor": 0, "metadata": about, "cells": cells}
    return json.dumps(saved, ensure_ascii=False, indent=2)


def attempt(source, namespace):
    """What went wrong in a cell, or ""."""
    try:
        exec(source, namespace)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""
