"""What all readers share: from what each file says to one contract."""
