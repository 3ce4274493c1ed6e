"""From inputs to vectors: the encoder interface, the cache, and the sources that feed evaluation."""
