"""The layers and models that the paper compares the Transformer with."""
