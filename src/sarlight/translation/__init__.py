"""Reading a scene, running a model on it and writing the picture, tile by tile."""
