"""Section 5 of the paper: the loss, the schedule and the update, on one rank or several."""
