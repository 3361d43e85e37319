"""`shortmt check`: tests a live system on variants of short strings, with no reference."""
