"""The allocator's thresholds, against stand-ins for versions of glibc."""

from types import SimpleNamespace

import pytest

from fsqs.system import allocator

MIB = 2**20


@pytest.mark.parametrize(("most", "expected"), [(32 * MIB, {-3: 32 * MIB, -1: 512 * MIB}), (MIB // 2, {})])
def test_both_thresholds_are_set_or_neither(monkeypatch, most, expected):
    """Up to 2.34, glibc rejects an mmap threshold above 32 MiB, or above 512 KiB on 32-bit machines."""
    accepted = {}

    def mallopt(parameter, value):
        if parameter == -3 and value > most:
            return 0
        accepted[parameter] = value
        return 1

    monkeypatch.setattr(allocator, "platform", SimpleNamespace(libc_ver=lambda: ("glibc", "2.31")))
    monkeypatch.setattr(allocator, "ctypes", SimpleNamespace(CDLL=lambda _: SimpleNamespace(mallopt=mallopt)))
    allocator.keep_freed_memory()
    assert accepted == expected
