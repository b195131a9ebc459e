"""Recipes, the one training loop, checkpoints and export."""
