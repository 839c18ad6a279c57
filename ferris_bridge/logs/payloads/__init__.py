"""What the messages of the graph's topics hold, and how that is packed."""
