"""What opens the files of earlier releases: a module for each kind of file.

A key that a later release added needs nothing here, as long as its default means what the file did.
"""
