"""Other people's weights, read into our classes."""
