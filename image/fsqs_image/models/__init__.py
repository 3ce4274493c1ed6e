"""Backbones, learned heads, checkpoints, and the encoders made of them."""
