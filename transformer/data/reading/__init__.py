"""Text files and tables, however they were saved."""
