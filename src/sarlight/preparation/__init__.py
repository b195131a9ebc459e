"""`prepare`: from whole georeferenced scenes to a dataset of aligned pairs."""
