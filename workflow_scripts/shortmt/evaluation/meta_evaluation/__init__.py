"""`shortmt meta-evaluate`: how far each metric and flag agrees with people's labels."""
