"""People's labels of translations: reads each published form into one tidy table."""
