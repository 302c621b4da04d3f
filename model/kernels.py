"""What a kernel or a copy on the device is for, told by its name."""

import re

COMMUNICATION, COPY, OTHER = "communication", "copy", "other"

# The first row that fits counts. A kernel that fuses a reduction with other work counts as compute.
_FAMILIES = [
    (
        COMMUNICATION,
        r"[nrhx]ccl|oneccl|msccl|multimem_|(?:one|two)_shot_all_?reduce|cross_device_reduce|deep_?ep::",
    ),
    (COPY, r"^(?:\[CUDA )?mem(?:cpy|set)\b"),
]
_ROWS = [(family, re.compile(pattern, re.IGNORECASE)) for family, pattern in _FAMILIES]


def family_of(name: str) -> str:
    return next((family for family, pattern in _ROWS if pattern.search(name)), OTHER)
