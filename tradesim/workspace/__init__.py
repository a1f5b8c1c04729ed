"""What users store: models, passes and results."""
