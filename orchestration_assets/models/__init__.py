"""A model's four assets: its training, its evaluation, its gates and its release."""
