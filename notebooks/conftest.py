"""nbval's settings for the chapters. It also runs the code of their folded answers."""

from collections import defaultdict
from collections.abc import Generator, Iterator

import pytest
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

from tools.exercises import CHECK, exercises
from transformer.chapter import has_multi30k


class Answer(IPyNbCell):
    """One block of an answer. Its output is not stored, so only its verdicts are read."""

    def runtest(self) -> None:
        super().runtest()
        printed = "".join(output.get("text", "") for output in self.test_outputs)
        for name in CHECK.findall(self.cell.source):
            if f"{name}: right on all" not in printed or f"{name}: not " in printed:
                self.raise_cell_error(f"The answer fails its check, {name}", printed)

    def reportinfo(self) -> tuple[object, int, str]:
        return self.path, 0, f"{self.path.name}::{self.name}"


def answers(chapter: IPyNbFile, first: int) -> Iterator[Answer]:
    for exercise in exercises(chapter.nb):
        for part, block in enumerate(exercise.blocks, start=1):
            name, cell = f"Answer {exercise.number} block {part}", new_code_cell(block)
            yield Answer.from_parent(
                chapter, name=name, cell_num=first, cell=cell, options=defaultdict(bool)
            )
            first += 1


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """The answers run after a chapter's last cell, in the same kernel."""
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        report.result += answers(collector, first=len(report.result))
    return report


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Without Multi30k, a cell tagged `corpus` must still run, but prints other numbers."""
    for item in items:
        cell = getattr(item, "cell", None)
        if cell and "corpus" in cell.metadata.get("tags", []) and not has_multi30k():
            item.options["check"] = False
