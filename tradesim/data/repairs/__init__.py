"""Finding bars that would mislead a test, and mending those that can be."""
