"""Retraining fold by fold, and testing on one stitched run."""
