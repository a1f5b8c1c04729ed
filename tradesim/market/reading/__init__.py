"""Bar files as traders have them."""
