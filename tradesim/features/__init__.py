"""What an agent sees of the bars."""
