"""Later models, built from the paper's parts (chapter 23)."""
