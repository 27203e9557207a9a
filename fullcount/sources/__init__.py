"""Where a feed's rows come from: the inbox, the readers of each format, and what `init` infers."""
