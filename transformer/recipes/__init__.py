"""What a run is: the schema of its settings, reading them, and the built-in recipes."""
