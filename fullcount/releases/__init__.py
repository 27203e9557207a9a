"""Which version of a model is the champion, who decided so, and whether the registry agrees."""
