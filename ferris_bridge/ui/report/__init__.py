"""`ferris report`: what a recording shows, as one HTML page."""
