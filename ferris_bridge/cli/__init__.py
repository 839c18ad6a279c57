"""The command `ferris`. Each subcommand imports what it needs only when it runs."""
