"""Finding an export's files, and reading them so that no key is overlooked."""
