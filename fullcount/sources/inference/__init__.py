"""From a folder of delivered files to the settings of a feed."""
