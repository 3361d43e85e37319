"""Sources of parallel text: their `settings`, their `download`, and a reader for each kind."""
