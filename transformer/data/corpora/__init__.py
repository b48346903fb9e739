"""The corpora that a recipe can name, and their downloads."""
