"""Trading sessions, on paper or at a broker."""
