"""The subcommands of `tekne skills` that concern the library and the hub, and `tekne bundles`."""
