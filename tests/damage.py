"""Seeded damage to files, for the readers of recordings and nets."""

import re
from collections import Counter
from random import Random

from situate.base.diagnostic import InputError

ODDITIES = [
    *b"0 -1 1e999 NaN null true 0.5 1e-320 99999999999999999999 -0 \\ud800 [[1]] {} \xff \0 \xc3\xbc \xd9\xa3".split(
        b" "
    ),
    *(b'"', b",", b";", b"\n", b"\r", b"\t", b"#", b"(", b")", b"{", b"}", b"[" * 3000, b"9" * 5000, b""),
]


def damaged(random, content):
    """The content with a few words or lines replaced, repeated, swapped or cut off."""
    for _ in range(random.choice([1, 1, 2, 4])):
        by_line = random.random() < 0.25
        parts = (content.splitlines(keepends=True) if by_line else re.findall(rb"(?s)\w+|.", content)) or [b""]
        words = [at for at, part in enumerate(parts) if part[:1].isalnum()]
        at, other = (random.choice(words or [0]) for _ in range(2))
        if by_line or random.random() < 0.25:
            at, other = random.randrange(len(parts)), random.randrange(len(parts))
        match random.randrange(12):
            case 0 | 1 | 2 | 3:
                parts[at] = random.choice(ODDITIES)
            case 4 | 5 | 6 | 7:
                parts[at] = parts[other]
            case 8:
                parts[at], parts[other] = parts[other], parts[at]
            case 9:
                parts.insert(at, parts[other])
            case 10:
                del parts[at]
            case 11:
                del parts[at:]
        content = b"".join(parts)
    return content


def survives(read, path, content, seeds, damage=damaged):
    """`read` takes the sound file, and each damaged one unless it raises InputError. Some are of either kind."""
    outcomes = Counter()
    path.write_bytes(content)
    read(path)
    for seed in seeds:
        path.write_bytes(damage(Random(seed), content))
        try:
            read(path)
            outcomes["read"] += 1
        except InputError as error:
            assert error.diagnostics[0].place.file, seed
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert len(outcomes) == 2
