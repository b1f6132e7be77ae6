"""Pure mathematics: bounds on a mean, each with its contract in its docstring."""
