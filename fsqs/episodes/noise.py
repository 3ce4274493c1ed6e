"""Wrong labels in the support."""

from collections import Counter

from fsqs.episodes.draws import MAX_REDRAWS, Uniform, some
from fsqs.errors import FsqsError


def mislabelled(labels: list[int], ways: int, share: float, uniform: Uniform) -> list[int]:
    """Give that share of the rows, rounded, another of the classes. Every class keeps at least one row."""
    wrong = round(share * len(labels))
    if not wrong:
        raise FsqsError(f"{share:g} of {len(labels)} labels rounds to none. Raise --label-noise or --shots.")
    for _ in range(MAX_REDRAWS):
        noisy, rows = labels.copy(), some(wrong, len(labels), uniform)
        for row in rows:
            noisy[row] = (labels[row] + 1 + int(uniform() * (ways - 1))) % ways
        sizes = Counter(noisy)
        for emptied in (label for label in range(ways) if not sizes[label]):
            for row in rows:
                if sizes[noisy[row]] > 1 and labels[row] != emptied:
                    sizes[noisy[row]] -= 1
                    noisy[row] = emptied
                    break
        if len(set(noisy)) == ways:
            return noisy
    raise FsqsError(
        f"With {wrong} of {len(labels)} labels wrong, a class is left with no example. Raise --shots or --label-noise."
    )
