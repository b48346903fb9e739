"""Slides, made from the chapters' marked cells. book/authoring.md describes the marks."""
