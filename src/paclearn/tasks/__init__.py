"""The public verbs. Each assembles a task, and hands it to a protocol."""
