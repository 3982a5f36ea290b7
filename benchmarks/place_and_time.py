"""The taxi model at the thesis's size, 4.4 million states, beside QuantEcon's backward induction.

QuantEcon gets its natural form: one stationary matrix, applied at every step, in which a move of several
steps passes through states that count them down. In the second case no move needs those, which suits it best.
"""

import argparse
import resource
import time
import warnings
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from benchmarks.cpu import best_time
from irl_dist.arrays import Floats, Ints
from irl_dist.experiments.streets import lay_streets
from irl_dist.explaining.area import Area
from irl_dist.explaining.model import STOP_S, Conditions, PlaceAndTime, build_model, solve_model
from irl_dist.roads.network import Network

M_PER_DEGREE = 111_195.0


def grid_city(blocks: int, rng: np.random.Generator) -> tuple[Area, Conditions]:
    streets = lay_streets(blocks, rng)
    roads, highway = len(streets.tail), np.where(streets.avenue, "primary", "residential")
    columns = {"edge_id": np.arange(roads), "u": streets.tail, "v": streets.head, "highway": highway}
    lon, lat = streets.corner_xy[np.column_stack([streets.tail, streets.head]).ravel()].T / M_PER_DEGREE
    network = Network.from_lines(pa.table(columns), lon, lat, 2 * np.arange(roads + 1))
    chance, stop_chance, drop_offs = rng.beta(1, 15, (3, roads))
    return Area.of(network, network.core), Conditions(streets.seconds, chance, stop_chance, drop_offs, 600.0)


def stationary_form(area: Area, model: PlaceAndTime, reward: Floats) -> tuple[Floats, csr_array, Ints]:
    """Rewards, transitions and states of one step. The first states are the places, in order."""
    places, moves = len(area.roads), np.arange(len(area.place))
    steps = np.where(area.is_stop, model.stop_steps, model.steps[area.onward]).astype(int)
    late, chance = model.late[area.onward] * ~area.is_stop, model.chance[model.leg]
    # A vacant cab k steps from a place is in state `place + k × places`; a hired one in `hired + k`.
    hired = places * (steps + (late > 0)).max() - 1
    count = hired + (steps + (late > 0)).max() + model.trip_steps
    entries = []
    for extra, share in ((0, 1 - late), (1, late)):
        left = steps + extra - 1
        entries += [(moves, area.onward + left * places, share * (1 - chance))]
        entries += [(moves, hired + left + model.trip_steps, share * chance)]
    waiting = np.arange(places, count)
    row = len(moves) + waiting - places
    entries += [(row, np.where(waiting <= hired, waiting - places, waiting - 1), 1.0 * (waiting != hired + 1))]
    entries += [(np.full(places, row[hired + 1 - places]), np.arange(places), model.drop_off)]
    rows, columns, chances = (np.concatenate(part) for part in zip(*entries, strict=True))
    used = chances > 0
    cells = rows[used].astype(np.int32), columns[used].astype(np.int32)
    transitions = csr_array((chances[used], cells), shape=(row[-1] + 1, count))
    return np.append(reward, np.zeros(len(waiting))), transitions, np.append(area.place, waiting)


def compare(name: str, area: Area, model: PlaceAndTime, reward: Floats) -> None:
    from quantecon.markov import DiscreteDP, backward_induction

    warnings.filterwarnings("ignore", "infinite horizon")  # The horizon is finite.
    rewards, transitions, states = stationary_form(area, model, reward)
    peer = DiscreteDP(rewards, transitions, 1.0, states, np.arange(len(states)) - np.searchsorted(states, states))
    backward_induction(peer, 1)  # Compiles.
    ours_s, plan = best_time(partial(solve_model, model, reward))
    theirs_s, (values, _) = best_time(partial(backward_induction, peer, model.horizon))
    np.testing.assert_allclose(plan.values, values[:, : len(area.roads)], rtol=0, atol=1e-9)
    print(
        f"{name}: {ours_s:.3f} s; QuantEcon, on {peer.num_states:,} states a step, {theirs_s:.3f} s; "
        f"ratio {theirs_s / ours_s:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=59)
    parser.add_argument("--steps", type=int, default=362)
    size, rng = parser.parse_args(), np.random.default_rng(0)
    started = time.process_time()
    area, conditions = grid_city(size.blocks, rng)
    model = build_model(area, conditions, 10.0, 10.0 * size.steps)
    built_s = time.process_time() - started
    reward = 10 * model.chance[model.leg] - np.where(area.is_stop, 2.0, rng.random(len(area.place)))
    solve_model(model, reward)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    states = (len(area.roads) + 1) * model.horizon
    print(f"{states:,} states: built in {built_s:.2f} s; peak memory after a solve {peak_gb:.2f} GB")
    compare("Steps of 10 s", area, model, reward)
    compare("Every move one step", area, build_model(area, conditions, STOP_S, STOP_S * size.steps), reward)


if __name__ == "__main__":
    main()
