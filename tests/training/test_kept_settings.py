import shutil
from pathlib import Path

import pytest

from irl_dist.errors import InputError
from irl_dist.store.draft import drafting
from irl_dist.store.store import Store
from irl_dist.training.kept_settings import KeptSettings, without_nones


@pytest.fixture
def store_with(tmp_path):
    """An earlier release's store, as if it had been trained with these settings."""

    def build(logs=(), **training):
        shutil.unpack_archive(Path(__file__).parents[1] / "store/format-1.zip", tmp_path / "store")
        version = (store := Store(tmp_path / "store")).current()
        version.details["settings"]["logs"].update(logs)
        version.details["settings"]["training"].update(training)
        with drafting(store) as draft:
            draft.publish(version.files, version.details)
        return store

    return build


def test_settings_whose_meaning_has_changed_are_not_kept(store_with):
    kept = KeptSettings.of(store_with(temperature=2.0, reward_weight=1.0, adoption=0.2), {})
    assert not kept.keywords.keys() & {"temperature", "reward_weight", "nu"}
    assert (kept.keywords["adoption"], kept.keywords["slots"], kept.stored["temperature"]) == (0.2, "0", 2.0)


def test_a_given_setting_displaces_those_that_it_would_contradict(store_with):
    store = store_with({"occupied_values": "a", "vacant_values": "b", "log_date": "2024-03-04"}, scores="lost.csv")
    kept = KeptSettings.of(store, without_nones({"occupied_values": "b", "rank_by": "fare", "slots": None})).keywords
    assert not kept.keys() & {"vacant_values", "scores", "log_date"}
    assert (kept["occupied_values"], kept["slots"]) == ("b", "0")


def test_a_lost_file_of_scores_is_refused_until_it_is_unset(store_with):
    store = store_with(scores="lost.csv")
    with pytest.raises(InputError, match=r"lost\.csv cannot be read.*--unset scores"):
        KeptSettings.of(store, {})
    assert "scores" not in KeptSettings.of(store, {"unset": "scores"}).keywords
