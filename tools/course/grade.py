"""From a folder of submitted notebooks to a CSV file of marks."""

import csv
import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from tools.course.kernel import run_steps
from tools.course.source import Assignment
from tools.course.submission import Submission, plan, read_folder
from transformer.errors import InputError

COLUMNS = ["student", "file", "assignment", "marks", "out of"]
# What begins with a letter, and yet is read as a truth value or a date.
NOT_TEXT = re.compile(
    r"true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d[\W\d]*", re.I
)


def as_text(text: str) -> str:
    """One printable line that no spreadsheet takes for a formula, a number or a date."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    text = "".join("?" if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
    text = re.sub(r';(?=[ "]*[=+\-@])', ";'", text)  # some countries' spreadsheets split at ;
    return f"'{text}" if text and (not text[0].isalpha() or NOT_TEXT.fullmatch(text)) else text


def column(test: str) -> str:
    return f"task {test}"


def mark(submission: Submission, assignment: Assignment, seconds: float) -> dict[str, int]:
    """The marks of each test. The reason for each lost mark goes into the submission's notes."""
    steps, notes = plan(submission, assignment)
    submission.notes += notes
    tests = {test.name: test for test in assignment.of_kind("test")}
    if not any(step.kind == "own" for step in steps):
        submission.notes.append("Nothing was answered.")
        return dict.fromkeys(tests, 0)
    marks = {}
    for step, problem in zip(steps, run_steps(steps, seconds), strict=True):
        if step.kind == "test":
            test = tests[step.name]
            marks[test.name] = 0 if problem else test.marks
            if problem in [f"NameError: name {name!r} is not defined" for name in test.defines]:
                problem = "no answer"
        if problem:
            submission.notes.append(f"{step.name}: {problem.rstrip('.')}.")
    return marks


def row(submission: Submission, seconds: float) -> dict[str, str | int]:
    """A file that was not marked gets empty marks, which are not the same as 0."""
    found: dict[str, str | int] = {}
    if assignment := submission.assignment:
        try:
            marks = mark(submission, assignment, seconds)
            found = {column(name): value for name, value in marks.items()}
            found["marks"] = sum(marks.values())
        except InputError:
            raise
        except Exception as error:  # one file never stops the rest
            submission.notes.append(f"Not marked: the grader failed with {error!r}.")
        found["assignment"] = assignment.name
        found["out of"] = sum(test.marks for test in assignment.of_kind("test"))
    notes = " ".join(submission.notes)
    texts = {"student": submission.student, "file": submission.file, "notes": notes}
    return found | {name: as_text(text) for name, text in texts.items()}


def note_repeats(submissions: list[Submission]) -> None:
    keys = [(s.student.casefold(), s.assignment and s.assignment.name) for s in submissions]
    counts = Counter(keys)
    for submission, key in zip(submissions, keys, strict=True):
        if submission.assignment and counts[key] > 1:
            submission.notes.append(f"One of {counts[key]} files with this student and assignment.")


def grade(folder: Path, out: Path, assignments: list[Assignment], seconds: float) -> int:
    """Write a row for each file as soon as it is marked. Returns how many could not be."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Name the one that holds the notebooks.")
    if not (submissions := read_folder(folder, assignments)):
        raise InputError(f"{folder} holds no files.")
    note_repeats(submissions)
    met = [a for a in assignments if any(s.assignment is a for s in submissions)]
    tasks = dict.fromkeys(column(test.name) for a in met for test in a.of_kind("test"))
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        file = out.open("x", encoding="utf-8-sig", newline="")  # Excel needs the byte-order mark
    except OSError as error:
        raise InputError(f"Cannot create {out}: {error.strerror}. Name a new file.") from None
    unmarked = 0
    with file:
        writer = csv.DictWriter(file, [*COLUMNS, *tasks, "notes"])
        writer.writeheader()
        for number, submission in enumerate(submissions, 1):
            writer.writerow(found := row(submission, seconds))
            file.flush()
            unmarked += "marks" not in found
            result = f"{found['marks']} of {found['out of']}" if "marks" in found else "not marked"
            name = str(found["file"]).removeprefix("'")
            print(f"{number}/{len(submissions)} {name}: {result}", file=sys.stderr)
    return unmarked
