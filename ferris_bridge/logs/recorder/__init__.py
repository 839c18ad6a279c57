"""Writing a bag: where it goes, its files, and what is stored beside the messages."""
