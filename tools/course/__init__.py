"""Release and grade the assignments. book/assignments.md is the manual."""
