"""An example of each way to extend shortmt. docs/developing.md shows these files."""
