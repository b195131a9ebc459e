"""What pixel values mean: units, polarisation and scaling, shared by training and translation."""
