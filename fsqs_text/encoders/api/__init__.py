"""Vectors from OpenAI's embedding API, or from any server compatible with it."""

from fsqs_text.encoders.api.encoder import ApiEncoder

__all__ = ["ApiEncoder"]
