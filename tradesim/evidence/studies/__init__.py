"""What studies return, and their statistics."""
