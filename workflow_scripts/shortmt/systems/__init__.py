"""The systems that translate. Each is a `Translator`, which a `Backend` or a SPEC opens."""
