"""Linear rules: the perceptron, the pocket, the best rule we can fit, and whether one is perfect.

The modules work on arrays. ``X`` has a row for each example and no constant column, ``codes``
counts classes from 0, and ``weights`` has the weight of x0 = 1 first. Two classes have one row of
weights, whose positive side is class 1; more have a row each, and the highest score wins.
"""
