"""Checks for the book's exercises, which say whether an answer is right, and why not."""

from transformer.exercises.grading import Verdict, check, grade

__all__ = ["Verdict", "check", "grade"]
