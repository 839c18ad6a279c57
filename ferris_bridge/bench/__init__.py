"""What `ferris bench` measures."""
