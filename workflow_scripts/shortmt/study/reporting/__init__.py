"""What only a study's report shows."""
