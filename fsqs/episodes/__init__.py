"""The protocol, and the one sampler that draws episodes from a pool."""
