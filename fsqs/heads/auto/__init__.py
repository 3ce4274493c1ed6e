"""The default head. docs/auto.md has its maths."""

from fsqs.heads.auto.head import Auto

__all__ = ["Auto"]
