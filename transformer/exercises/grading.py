"""Trying an answer on a check's cases, and naming the slip that would explain its results."""

import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from itertools import combinations
from textwrap import fill, indent, shorten
from typing import Any

from transformer.errors import InputError
from transformer.exercises.checks import CHECKS
from transformer.exercises.compare import difference, unwrapped
from transformer.exercises.display import show, table
from transformer.exercises.kit import PLANTED, Case, Check, Slips
from transformer.exercises.running import Outcome, apart, gradients_of, is_float, run

NO_GRADIENT = (
    "No gradient reaches it at all. `.item()`, `.detach()`, `.tolist()` and `torch.tensor(...)` "
    "each cut the path."
)


@dataclass(frozen=True)
class Verdict:
    """What a check found. It is true only if the answer passed."""

    passed: bool
    answered: bool  # False for a stub that still raises NotImplementedError
    message: str

    def __bool__(self) -> bool:
        return self.passed


def check(name: str, answer: Any) -> None:
    """Try a function as the answer to the named exercise, and print the verdict.

    A wrong or missing answer raises nothing. An unknown name raises `InputError`.
    """
    print(grade(name, answer).message)


def grade(name: str, answer: Any) -> Verdict:
    """The verdict of `check` as a value, with nothing printed."""
    exercise = find(name)
    with apart():
        cases = exercise.cases()
        if answer is None or answer is ... or is_stub(run(answer, cases[0])):
            return Verdict(False, False, f"{name}: not answered yet.")
        fault = unusable(exercise, answer) or Trial(exercise, cases, answer).fault()
        if not fault and exercise.gradients:
            fault = GradientTrial(exercise, cases, answer).fault()
    if fault:
        return Verdict(False, True, f"{name}: not right yet. {fault}")
    gradients = ", in values and in gradients" if exercise.gradients else ""
    return Verdict(True, True, f"{name}: right on all {len(cases)} cases{gradients}.")


def find(name: str) -> Check:
    if not isinstance(name, str):
        raise InputError('The name comes first, as in check("attention", my_function).')
    if name not in CHECKS:
        near = get_close_matches(name, CHECKS) or sorted(CHECKS)
        raise InputError(f"No check is called {name!r}. Try: {', '.join(near)}")
    return CHECKS[name]


def is_stub(outcome: Outcome) -> bool:
    # PyTorch raises this too, for an operation on the wrong dtype, but always with a message.
    return isinstance(outcome.error, NotImplementedError) and not outcome.error.args


def unusable(exercise: Check, answer: Any) -> str | None:
    """Why the answer cannot even be called."""
    if not callable(answer):
        return "Pass the function itself, with no brackets after its name."
    try:
        inspect.signature(answer).bind(*exercise.parameters)
    except TypeError:
        return f"Your function must take ({', '.join(exercise.parameters)})."
    except ValueError:  # a built-in function may not tell its signature
        pass
    return None


class Trial:
    """An answer's results on every case."""

    opening = "It fails"

    def __init__(self, exercise: Check, cases: list[Case], answer: Callable[..., Any]) -> None:
        self.exercise, self.cases, self.answer = exercise, cases, answer
        self.found = [self.run(answer, case) for case in cases]

    def run(self, function: Callable[..., Any], case: Case) -> Outcome:
        return run(function, case)

    def model(self, slips: Slips, index: int) -> Outcome:
        return self.run(partial(self.exercise.model, slips), self.cases[index])

    def agrees(self, slips: Slips, index: int) -> bool:
        """Whether the answer does on this case what a model with these slips does."""
        model, found = self.model(slips, index), self.found[index]
        if model.error or found.error:
            return type(model.error) is type(found.error)
        return not difference(model.value, found.value, self.exercise.atol)

    def fault(self) -> str | None:
        """The first case that fails and the likely slip, or None if all pass."""
        failed = [index for index in range(len(self.cases)) if not self.agrees((), index)]
        if not failed:
            return None
        case, found = self.cases[failed[0]], self.found[failed[0]]
        expected = self.model((), failed[0]).value
        lines = [f"{self.opening} {len(failed)} of {len(self.cases)} cases, such as:"]
        if found.error:
            lines += [table(self.arguments(case)), self.raised(found.error)]
        else:
            lines += self.compared(case, expected, found.value)
        if found.printed:
            lines += ["It printed:", indent(found.printed[:1000].rstrip(), "  ")]
        for slip in self.likely_slips(failed):
            label = "The bug is still there." if slip == PLANTED else "Likely slip:"
            lines.append(fill(f"{label} {self.exercise.slips[slip]}", 88))
        return "\n".join(lines)

    def likely_slips(self, failed: list[int]) -> Slips:
        """The one slip, or failing that the two, that give the answer's result on every case."""
        if all(found.error for found in self.found):
            return ()
        singles, cases = list(combinations(self.exercise.slips, 1)), range(len(self.cases))
        for slips in (*singles, *combinations(self.exercise.slips, 2)):
            if all(self.agrees(slips, index) for index in cases):
                return slips
        # A slip can magnify rounding in the last and largest case. Two other failures will do.
        if len(set(failed) - {cases[-1]}) >= 2:
            return next((s for s in singles if all(self.agrees(s, i) for i in cases[:-1])), ())
        return ()

    def arguments(self, case: Case) -> dict[str, Any]:
        return dict(zip(self.exercise.parameters, case, strict=True))

    def compared(self, case: Case, expected: Any, found: Any) -> list[str]:
        fault = difference(expected, found, self.exercise.atol)
        return [self.side_by_side(case, expected, found), str(fault)]

    def side_by_side(self, case: Case, expected: Any, found: Any) -> str:
        found = unwrapped(found) if isinstance(expected, int | float) else found
        digits = 5 if show(expected) == show(found) else 2
        return table(self.arguments(case) | {"expected": expected, "yours": found}, digits)

    def raised(self, error: BaseException) -> str:
        """The error, and the student's own line that led to it."""
        text = f"It raised {type(error).__name__}: {shorten(str(error), 300)}".rstrip(": ")
        file = getattr(getattr(self.answer, "__code__", None), "co_filename", None)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame.line for frame in frames if frame.filename == file and frame.line]
        return fill(text, 88) + (f"\nin the line: {own[-1]}" if own else "")


class GradientTrial(Trial):
    """The same for the gradients, once the values are known to be right."""

    opening = "The values are right, but a gradient fails in"

    def run(self, function: Callable[..., Any], case: Case) -> Outcome:
        return run(gradients_of(function), case)

    def compared(self, case: Case, expected: Any, found: Any) -> list[str]:
        names = [name for name, value in self.arguments(case).items() if is_float(value)]
        for name, wanted, given in zip(names, expected, found, strict=True):
            if fault := difference(wanted, given, self.exercise.atol, f"The gradient of `{name}`"):
                advice = "" if given.any() else NO_GRADIENT
                return [self.side_by_side(case, wanted, given), fill(f"{fault} {advice}", 88)]
        return []
