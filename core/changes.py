"""Where two fields with the same landform differ."""

from collections import defaultdict

from .field.field import Field
from .sculpt.bricks import TRUNCATION

Box = tuple[tuple[float, ...], tuple[float, ...]]  # its low and high corner, in metres


def changed_boxes(old: Field, new: Field) -> list[Box]:
    if old.sculpt.resolution == new.sculpt.resolution:
        changed = [(new.sculpt.brick_size, new.sculpt.differences(old.sculpt))]
    else:
        changed = [(sculpt.brick_size, list(sculpt)) for sculpt in (old.sculpt, new.sculpt)]
    boxes: list[Box] = []
    for size, keys in changed:
        stacks = defaultdict(list)
        for x, y, z in keys:
            stacks[x, y].append(z)
        boxes += [
            ((x * size, y * size, min(zs) * size), ((x + 1) * size, (y + 1) * size, (max(zs) + 1) * size))
            for (x, y), zs in stacks.items()
        ]
    if old.section != new.section:
        for section in filter(None, (old.section, new.section)):
            low, high = section.bounds
            boxes.append((tuple((low - 4 * TRUNCATION).tolist()), tuple((high + 4 * TRUNCATION).tolist())))
    return boxes
