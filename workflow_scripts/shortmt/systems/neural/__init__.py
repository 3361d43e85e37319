"""What all neural models share, whichever library runs them."""
