"""A reader for each file that a trainer writes into its run folder or its network."""
