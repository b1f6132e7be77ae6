"""What a learner sees of a table: its features, chosen from the training rows alone."""
