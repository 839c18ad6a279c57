"""What opens the files of earlier releases: a module for each kind of file."""
