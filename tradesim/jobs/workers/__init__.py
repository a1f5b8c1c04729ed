"""Where a study's jobs run."""
