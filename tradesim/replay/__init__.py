"""Recorded passes, and minibatches drawn from them."""
