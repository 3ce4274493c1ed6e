"""FewShiftBed's division of the domains, each a corruption at one severity, into three splits."""

from fsqs.errors import unknown_name
from fsqs_image.corruptions.parameters import check_size

_ALL, _MILD, _SEVERE = (1, 2, 3, 4, 5), (1, 2, 3), (4, 5)
_SPLITS: dict[str, dict[str, tuple[int, ...]]] = {
    "train": {
        **dict.fromkeys(["gaussian_noise", "shot_noise", "frost", "contrast", "pixelate"], _ALL),
        **dict.fromkeys(["defocus_blur", "glass_blur", "zoom_blur", "snow", "brightness"], _ALL),
        **dict.fromkeys(["jpeg", "spatter"], _MILD),
    },
    "val": {
        **dict.fromkeys(["speckle_noise", "gaussian_blur", "saturate"], _ALL),
        **dict.fromkeys(["jpeg", "spatter"], _SEVERE),
    },
    "test": {
        **dict.fromkeys(["impulse_noise", "fog", "elastic", "motion_blur"], _ALL),
        **dict.fromkeys(["jpeg", "spatter"], _SEVERE),
    },
}
_ONLY_AT_32 = {"defocus_blur", "glass_blur", "zoom_blur", "snow", "brightness", "motion_blur"}


def domains(size: int, split: str) -> list[tuple[str, int]]:
    """The (corruption, severity) pairs of "train", "val" or "test".

    CIFAR-100-C (size 32) has 56, 19 and 24; miniImageNet-C (size 224) has 31, 19 and 19. These follow
    FewShiftBed's code, in which val and test share jpeg and spatter at severities 4 and 5. The image counts
    in Bennequin et al. (2021) imply 22 test domains for CIFAR-100-C, but don't say which.
    """
    check_size(size)
    if split not in _SPLITS:
        raise unknown_name("split", str(split), _SPLITS)
    return [
        (name, severity)
        for name, severities in _SPLITS[split].items()
        if size == 32 or name not in _ONLY_AT_32
        for severity in severities
    ]
