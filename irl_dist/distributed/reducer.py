"""Stitches the regions into one model: weights by their margins, and values by exchanging borders."""

from typing import Any

import numpy as np

from irl_dist.arrays import Floats
from irl_dist.distributed.pool import Pool
from irl_dist.distributed.regions import FitInputs, own_rows, study_regions
from irl_dist.fleet.counts import Counts
from irl_dist.learning.reward import RegionFit, Reward, stitch_reward
from irl_dist.mdp.parts import Holder, Outline, Replies, SoftSolution, stitch
from irl_dist.mdp.soft import SoftMdp
from irl_dist.roads.streets import Streets


def fit_regions(pool: Pool, streets: Streets, inputs: FitInputs, loads: Floats) -> tuple[list[Counts], list[Reward]]:
    """The counts of each period, and the reward of each ranking."""
    network, hands = streets.network, pool.run(lambda: pool.deal(loads))
    shared = pool.share(streets), pool.share(inputs)
    counts = Counts.zeros(len(network), len(network.turn_to), inputs.periods * inputs.slots)
    fits: dict[int, list[RegionFit]] = {}
    for hand, learned in zip(hands, pool.map(study_regions, [(*shared, hand) for hand in hands]), strict=True):
        for whole, part, rows in zip(
            counts, learned.counts, own_rows(network, np.isin(streets.region, hand)), strict=True
        ):
            whole[rows] = part
        fits |= learned.fits
    rewards = [
        stitch_reward([fits[region][number] for region in sorted(fits)], streets, ranking)
        for number, (_, ranking) in enumerate(inputs.rankings)
    ]
    by_period = zip(*(np.hsplit(array, inputs.periods) for array in counts), strict=True)
    return [Counts(*map(np.ascontiguousarray, arrays)) for arrays in by_period], rewards


def solve_regions(pool: Pool, mdp: SoftMdp, start: Floats, outlines: list[Outline], tolerance: float) -> SoftSolution:
    """Each actor solves its regions, all slots at once, with the values beyond their borders held fixed."""
    shared = pool.share(mdp), pool.share(start)

    def step() -> SoftSolution:
        hands = pool.deal(np.array([len(outline.actions) for outline in outlines], np.float64))
        calls = {number: (*shared, {one: outlines[one] for one in hand}) for number, hand in enumerate(hands)}
        with pool.hold(Holder, calls) as ask:

            def joined(questions: dict[int, tuple[Any, ...]]) -> dict[int, Any]:
                return {region: reply for replies in ask(questions).values() for region, reply in replies.items()}

            def advance(borders: dict[int, Floats], improve: bool) -> Replies:
                by_hand = ({one: borders[one] for one in hand if one in borders} for hand in hands)
                return joined({number: ("advance", own, improve) for number, own in enumerate(by_hand) if own})

            return stitch(outlines, start, advance, lambda: joined(dict.fromkeys(calls, ("results",))), tolerance)

    return pool.run(step)
