"""Classification heads: pure functions from a batch of episodes to logits.

Inside a head, classes lie on the middle axis, as [B, K, n]: a softmax over a short last axis is slow.
"""
