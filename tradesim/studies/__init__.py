"""Studies: many trainings and tests, run as independent jobs."""
