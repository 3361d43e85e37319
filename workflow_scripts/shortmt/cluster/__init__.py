"""Running where jobs queue, are cut short and outlive their launcher."""
