"""Speech in blocks of about 0.4 s, cut where it is quietest. The speaker may change only between two blocks."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REACH = 5  # chunks of 32 ms: a cut is the quietest place within so many on each side
WINDOW, HOP = 4, 2  # blocks that a network hears at once, and from one window to the next
# The cost of a change of speaker, as a share of that in loud speech. These were chosen on dev's conversations.
IN_PAUSE, IN_DIP = 0.2, 0.4
DIP_DB = 30.0  # under the loud speech, from where a cut costs IN_DIP


class Blocks(NamedTuple):
    """B blocks that cover C chunks."""

    numbers: np.ndarray  # (C,) the block of each chunk; a pause is shared by its two neighbours
    costs: np.ndarray  # (B - 1,) of a change of speaker at each cut, from IN_PAUSE to 1


def cut_blocks(levels: np.ndarray, activity: np.ndarray) -> Blocks:
    """From the (C,) levels of the chunks in dB, and the (C,) mask of those that are speech."""
    spoken = np.flatnonzero(activity)
    if len(spoken) <= 2 * REACH:
        return Blocks(np.zeros(len(activity), int), np.empty(0))
    loudness, pauses = levels[spoken], np.diff(spoken) - 1
    depths = np.percentile(loudness, 75) - (loudness[1:] + loudness[:-1]) / 2
    quietness = np.pad(np.where(pauses, 1000 + pauses, depths), REACH, constant_values=np.inf)
    cuts = np.flatnonzero(sliding_window_view(quietness, 2 * REACH + 1).argmax(1) == REACH)
    costs = np.where(pauses[cuts], IN_PAUSE, np.interp(depths[cuts], (0, DIP_DB), (1, IN_DIP)))
    return Blocks(np.searchsorted((spoken[cuts] + spoken[cuts + 1]) // 2, np.arange(len(activity))), costs)


def window_edges(blocks: int) -> np.ndarray:
    """(W, 2): the first block of each window, and the one after its last."""
    firsts = np.arange(0, max(1, blocks - WINDOW + HOP), HOP)
    return np.column_stack([firsts, np.minimum(firsts + WINDOW, blocks)])
