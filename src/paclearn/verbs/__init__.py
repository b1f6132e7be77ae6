"""One folder for each kind of learning. Verbs never import each other."""
