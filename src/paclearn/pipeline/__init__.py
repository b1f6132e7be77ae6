"""From a user's table and options to a certified model, for every verb that shares the way."""
