"""A run from start to finish: the loop, checkpoints, validation and its folder."""
