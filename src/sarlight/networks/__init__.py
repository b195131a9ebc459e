"""Generators, discriminators and the pretrained networks that judge pictures."""
