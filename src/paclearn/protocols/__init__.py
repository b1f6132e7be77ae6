"""How rows reach a learner and a test: splitting, certifying, and the guards on both."""
