"""The image track: datasets under support/query shift, corruptions, backbones and training."""
