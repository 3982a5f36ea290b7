import csv

import numpy as np
import pytest

from irl_dist.cli.app import main
from irl_dist.errors import InputError
from irl_dist.experiments import gridworld as room
from irl_dist.experiments.reproduce import reproduce
from irl_dist.mdp import feature_expectations


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_only_ranks_tell_the_propositions_non_experts_apart(tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["reproduce", "proposition", "--out", str(tmp_path / "new")])
    assert "reconstruction" in capsys.readouterr().out
    table = read(tmp_path / "new/proposition.csv")
    assert {row["expert is optimal"] for row in table} == {"True"}
    apart = [float(row["second less third"]) for row in table]
    assert apart == pytest.approx([1, 10, 100, 1000, 0, 0, 0.5**0.5], abs=0.01)
    assert (tmp_path / "new/proposition.png").read_bytes().startswith(b"\x89PNG")


def test_the_room_fits_the_papers_prose():
    policies = room.ranked_moves()
    assert (np.diff([room.true_value(moves) for moves in policies]) < 0).all()
    assert room.even_row_share(room.REWARDS) == 1
    assert (policies[0][room.ROW < room.SIDE - 1] == room.DOWN).all()


def test_sampled_feature_expectations_approach_the_exact_ones():
    moves = room.ranked_moves()[2]
    mdp = room.TRANSITIONS, room.STATES, 4 * room.CELLS + moves, room.DISCOUNT
    exact = feature_expectations(room.FEATURES, *mdp, room.START)
    assert room.sampled_expectations(moves, 5000, np.random.default_rng(0)) == pytest.approx(exact, abs=0.1)


def test_ranks_reveal_the_rows_and_the_expert_alone_does_not(tmp_path):
    room.reproduce_gridworld(tmp_path, seeds=2, sample_sizes=(100,))
    even = {row["method"]: int(row["even rows"][:-1]) for row in read(tmp_path / "gridworld.csv")}
    assert even["Rank IRL"] > 80 > 60 > even["Abbeel-Ng, nearest"]
    assert len(read(tmp_path / "gridworld-trials.csv")) == 2 * len(even)
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_an_unknown_name_or_a_file_as_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no experiment 'grid'"):
        reproduce("grid", tmp_path)
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="Give a writable folder"):
        reproduce("proposition", tmp_path / "taken")
