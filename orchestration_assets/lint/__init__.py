"""What the kinds of asset lint their declarations with. Nothing here runs the user's code."""
