"""Reading CSV tables, whose columns are known by their names."""
