"""Tasks run in processes of their own, so that one can be stopped, measured, or crash alone."""
