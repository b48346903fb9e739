"""Measuring a trained model's heads: where they look, and whether they are needed."""
