"""Tuning the C allocator of a process that we own."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Have glibc reuse freed tensors' memory. By default it hands it back, and faults it in again each batch."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 64 * 2**20)
        libc.mallopt(_TRIM_THRESHOLD, 512 * 2**20)
