"""Folders of SAR and optical images: finding the pairs, packing them, and sampling from the pack."""
