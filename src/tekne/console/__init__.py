"""What subcommands share, whether they are a feature's or the command line's own."""
