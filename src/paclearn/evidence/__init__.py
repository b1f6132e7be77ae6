"""What was observed, stored so that its bound can be worked out again."""
