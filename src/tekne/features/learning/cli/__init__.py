"""`tekne learn`, `feedback` and `curator`, and the subcommands of `tekne skills` that concern evidence."""
