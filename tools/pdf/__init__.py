"""The built site as one PDF, printed by Chromium."""
