"""Tuning the C allocator of a process that we own."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Have glibc reuse freed tensors' memory. By default it hands it back, and faults it in again each batch.

    glibc up to 2.34 accepts no more than 32 MiB. Setting either threshold stops it from raising the other by itself,
    so the second is set only if the first was accepted.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        if libc.mallopt(_MMAP_THRESHOLD, 32 * 2**20):
            libc.mallopt(_TRIM_THRESHOLD, 512 * 2**20)


def release_freed_memory() -> None:
    """Have glibc hand back what is free. A tensor of over 32 MiB is mapped afresh, and so would come on top of it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
