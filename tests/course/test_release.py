"""The released course, and what nbgrader itself makes of it."""

import re
import shutil
import subprocess

import nbformat
import pytest
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, PyFileConfigLoader

from tests.course.helpers import (
    ANSWERS,
    ASSIGNMENTS,
    BY_NAME,
    ENDLESS,
    HALF_MARKS,
    LEANING,
    attempt,
    cell_of,
    filled_in,
    half_right,
    marks_of,
)
from tests.support import ROOT, unavailable
from tools.course.__main__ import build_parser, main
from tools.course.notebooks import code, student_version, teacher_version
from tools.course.release import published_at
from tools.course.source import COURSE, read_assignment
from tools.publish import repository
from transformer.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Object of type <Submitted")  # nbgrader's own

FIRST = BY_NAME["01"]
# No assignment draws, and loading the chart libraries would take a third of each run.
NO_PLOTS = (
    "import sys, types\nsys.modules['transformer.chapter'] = types.SimpleNamespace(begin=int)"
)
MANUAL = (ROOT / "book" / "assignments.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOK_REPOSITORY", "https://github.com/a/b")
        assert main(["release", "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def sources(tmp_path):
    """A teacher's own copy of one assignment."""
    (folder := tmp_path / "my course").mkdir()
    for name in ("instructions.md", "03-positions.md"):
        shutil.copy(COURSE / name, folder)
    return folder


def version(folder, kind, assignment):
    return nbformat.read(folder / kind / assignment.name / f"{assignment.name}.ipynb", 4)


def nbgrader_marks(folder, student, assignment, notebook, **execute):
    """What `nbgrader autograde` gives each test."""
    (place := folder / "submitted" / student / assignment.name).mkdir(parents=True)
    nbformat.write(notebook, place / f"{assignment.name}.ipynb")
    config = PyFileConfigLoader("nbgrader_config.py", str(folder)).load_config()
    patient = {"timeout": 600, "startup_timeout": 600}  # a busy machine must not time out
    config.merge(Config(Execute=patient | {"shutdown_kernel": "immediate"} | execute))
    course = CourseDirectory(config=config, root=str(folder))
    course.assignment_id, course.student_id = assignment.name, student
    Autograde(coursedir=course, config=config).start()
    with Gradebook(course.db_url, course.course_id) as gradebook:
        grades = gradebook.find_submission_notebook(
            assignment.name, assignment.name, student
        ).grades
        return {grade.name.removeprefix("test-"): grade.score for grade in grades}


@pytest.mark.slow
@pytest.mark.parametrize("assignment", ASSIGNMENTS, ids=lambda a: a.name)
def test_nbgrader_gives_full_marks_to_the_solutions_and_none_to_a_blank(released, assignment):
    full, blank = marks_of(assignment), version(released, "release", assignment)
    blank.cells.insert(0, nbformat.v4.new_code_cell(NO_PLOTS))
    assert nbgrader_marks(released, "blank", assignment, blank) == dict.fromkeys(full, 0)
    assert nbgrader_marks(released, "right", assignment, filled_in(assignment, blank)) == full


@pytest.mark.slow
def test_nbgrader_gives_part_marks_to_a_half_right_submission(released):
    notebook = half_right(version(released, "release", FIRST))
    # The book has no packed_mask, so only the hidden solution can stand in for this wrong one.
    cell_of(notebook, "answer-packed_mask").source = ANSWERS["packed_mask"][1].slips[0].code
    cell_of(notebook, "answer-packed_positions").source = LEANING["packed_positions"]
    marks = HALF_MARKS | {"packed_mask": 0, "packed_positions": 3}
    assert nbgrader_marks(released, "half", FIRST, notebook) == marks


@pytest.mark.slow
def test_under_nbgrader_an_endless_loop_costs_only_its_own_marks(released):
    blank = version(released, "release", FIRST)
    notebook = filled_in(FIRST, blank, causal_mask=ENDLESS.format(name="causal_mask"))
    del notebook.cells[-2]  # the demonstration, which would wait for the loop again

    def seconds(cell):
        return 5 if "test: causal_mask" in cell.source else 600

    marks = nbgrader_marks(released, "loop", FIRST, notebook, timeout_func=seconds)
    assert marks == marks_of(FIRST) | {"causal_mask": 0}


@pytest.mark.parametrize("assignment", ASSIGNMENTS, ids=lambda a: a.name)
def test_a_student_version_is_the_checked_text_and_starts_in_colab(released, assignment):
    cells = version(released, "release", assignment).cells
    commit = re.search(r'SOURCE = "git\+https://github.com/a/b@(\w+)"', cells[2].source)[1]
    teachers = teacher_version(assignment, "https://github.com/a/b", commit)
    assert [c.source for c in cells] == [c.source for c in student_version(teachers).cells]
    assert version(released, "source", assignment).cells == teachers.cells
    assert not any(cell.get("outputs") for cell in cells)
    links = re.findall(r"\]\((.*?)\)", cells[0].source)
    assert links
    assert all(re.match(r"https://colab.*/a/b/blob/colab/\d\d-[\w-]+\.ipynb$", x) for x in links)
    assert len(list((released / "release" / assignment.name).iterdir())) == 1


@pytest.mark.slow
def test_the_manuals_new_task_can_be_released_and_passed(sources, tmp_path, capsys):
    arguments = ["release", "--course", str(sources), "--out", str(tmp_path / "out")]
    assert main(arguments) == 0
    path = sources / "03-positions.md"
    task = re.search(r"^````markdown\n(.*?)^````", MANUAL, re.M | re.S)[1]
    text = path.read_text(encoding="utf-8") + "\n" + task
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))  # as Notepad may save it
    assert main(arguments) == 0
    assignment, namespace = read_assignment(path), {}
    assert sum(marks_of(assignment).values()) == 23
    for cell in assignment.cells:
        if cell.kind in ("given", "answer", "test"):
            exec(code(assignment, cell), namespace)
    *_, answer, test = version(tmp_path / "out", "release", assignment).cells
    assert attempt(answer.source + "\n" + test.source, namespace).startswith("NotImplementedError")

    edited = tmp_path / "out" / "source" / "03-positions" / "03-positions.ipynb"
    edited.write_bytes(edited.read_bytes().replace(b"Task 1.", b"Task one."))
    assert main(arguments) == 1
    assert "was edited" in capsys.readouterr().err
    assert b"Task one." in edited.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("### BEGIN SOLUTION", "### BEGIN SOLUTON", "needs pairs of lines"),
        ("### BEGIN SOLUTION", "### begin solution", "needs pairs of lines"),
        ("### END HIDDEN TESTS", "", "needs pairs of lines"),
        ("python answer embedding", "python", "solutions belong in answer cells"),
        ("python answer embedding", "python given embedding", "solutions belong in answer cells"),
        ("python answer embedding", "python anwser embedding", "should be given, answer"),
        ("test embedding 5", "test embedding", "a name and whole marks"),
        ("test sinusoids 5", "test embedding 5", "already a test cell"),
        ("- start +", "- stop +", "does not hold 'stop +'"),
        ("- start +\n+\n", "- start +\n", "a slip needs"),
        ("- start +\n+\n", "- start +\n+ (\n", "is not Python"),
        ("import math", "import", "line 10: "),
    ],
)
def test_a_slip_in_a_source_is_refused_with_its_line(sources, old, new, message):
    path = sources / "03-positions.md"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    with pytest.raises(InputError, match=r"03-positions.md, line \d+: ") as caught:
        read_assignment(path)
    assert message in str(caught.value)


def test_students_install_the_newest_pushed_commit_and_get_no_password(tmp_path, monkeypatch):
    if not shutil.which("git"):
        unavailable("needs git")
    monkeypatch.delenv("BOOK_REPOSITORY", raising=False)

    def git(words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output([*command, *words.split()], cwd=tmp_path, text=True).strip()

    git("init -q")
    git("commit -q --no-gpg-sign --allow-empty -m public")
    public = git("rev-parse HEAD")
    assert published_at(tmp_path) == ("", public)
    git("remote add origin https://me:secret@github.com/a/b.git")
    git("update-ref refs/remotes/origin/main HEAD")
    assert published_at(tmp_path) == ("https://github.com/a/b", public)
    git("commit -q --no-gpg-sign --allow-empty -m private")
    assert published_at(tmp_path) == ("https://github.com/a/b", public)


@pytest.mark.parametrize(
    "given",
    [
        "alice/book",
        "git@github.com:alice/book.git",
        "ssh://git@github.com/alice/book",
        "github.com/alice/book",
        " http://www.github.com/alice/book/ ",
        "git+https://me:secret@github.com/alice/book.git",
    ],
)
def test_any_spelling_of_a_github_repository_gives_its_public_address(monkeypatch, given):
    monkeypatch.setenv("BOOK_REPOSITORY", given)
    assert repository() == "https://github.com/alice/book"


def test_another_host_needs_an_address_that_pip_can_use(monkeypatch):
    for given in ("https://example.org/a/b", "file:///home/a/b", ""):
        monkeypatch.setenv("BOOK_REPOSITORY", given)
        assert repository() == given
    bad = "book git@example.org:a/b.git example.org/a/b https://me:secret@example.org/a/b ../book"
    for given in [*bad.split(), "https://github.com/a", "https://github.com/a/b/tree/main"]:
        monkeypatch.setenv("BOOK_REPOSITORY", given)
        with pytest.raises(SystemExit, match="^BOOK_REPOSITORY must be") as caught:
            repository()
        assert "secret" not in str(caught.value)


def test_the_manual_names_every_assignment_and_flag():
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    flags = {flag for c in commands for flag in re.findall(r"--[\w-]+", c.format_usage())}
    assert [name for name in [*flags, *(a.name for a in ASSIGNMENTS)] if name not in MANUAL] == []


@pytest.mark.slow
def test_a_release_needs_no_activated_environment(monkeypatch, sources, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["release", "--course", str(sources), "--out", str(tmp_path / "course")]) == 0
    assert list((tmp_path / "course" / "release").rglob("*.ipynb"))
