import hashlib
import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from scipy.sparse import load_npz

from irl_dist import export, fit_rank_irl, load_model, train
from irl_dist.distributed.connection import launch
from irl_dist.errors import InputError
from irl_dist.experiments.city import simulate_city
from irl_dist.experiments.demo import reward_against_demand
from irl_dist.planning.recipes import TEMPERATURES_MIN, default_recipes
from irl_dist.store.edition import Edition
from irl_dist.training import plan as planning
from irl_dist.training import rank as ranking
from irl_dist.training.regions import Material, Regions
from tests.conftest import logs_of

pytestmark = pytest.mark.usefixtures("local_ray")


@pytest.fixture
def retrain(city, early_logs, city_store, tmp_path):
    """Trains again in a copy of the store, whose matched days it reuses."""
    store = shutil.copytree(city_store, tmp_path / "store")

    def run(traces=early_logs, **settings):
        summary = train(traces, city.roads, store, timezone=city.timezone, **settings)
        return Edition.open(store), summary

    run.store = store
    return run


def contents(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def test_the_learned_reward_follows_the_hidden_demand_and_every_strategy_beats_the_fleet(city, city_store):
    edition = Edition.open(city_store)
    assert reward_against_demand(edition, city.demand) > 0.5
    trial = edition.details["trial"]
    assert trial["ranks_carry_signal"]
    assert min(row["followers"]["gain"] for rows in trial["markets"]["strategies"].values() for row in rows) > 0.05
    assert max(trial["fitting_days"]) < min(trial["tuning_days"] + trial["scoring_days"])
    assert not set(trial["tuning_days"]) & set(trial["scoring_days"])


def test_under_shuffled_ranks_the_reward_loses_the_demand_and_gets_no_weight(city, retrain, monkeypatch):
    def shuffled(*arguments):
        stints = find_stints(*arguments)
        return stints._replace(score=np.random.default_rng(0).permutation(stints.score))

    find_stints = ranking.find_stints
    monkeypatch.setattr(ranking, "find_stints", shuffled)
    edition, summary = retrain()
    assert abs(reward_against_demand(edition, city.demand)) < 0.3
    assert not summary["trial"]["ranks_carry_signal"]
    assert "no signal" in summary["notes"][0]
    assert not any(summary["recipes"]["combined"]["reward_weights"])
    assert not any(summary["recipes"]["rank-irl"]["reward_weights"])
    assert summary["trial"]["markets"]["strategies"]["rank-irl"][-1]["fleet"]["gain"] > 0


def test_in_a_dense_fleet_a_strategy_that_loses_is_held_closer_to_the_habits(local_ray, tmp_path):
    city = simulate_city(tmp_path, blocks=16, cabs=120, days=5, weekdays_only=True)
    summary = train(city.traces, city.roads, tmp_path / "store", timezone=city.timezone)
    assert summary["recipes"]["rank-irl"]["temperatures"] > [TEMPERATURES_MIN[0]]
    assert "rank-irl" in summary["notes"][-1]
    rows = summary["trial"]["markets"]["strategies"]
    # Such a fleet misses hardly any passenger, so all together can only break even.
    assert all(own[0]["followers"]["gain"] > 0.05 and own[-1]["fleet"]["gain"] > -0.01 for own in rows.values())


def test_rank_irl_knows_nothing_of_where_passengers_were_picked_up(city_store):
    edition = Edition.open(city_store)
    runs = edition.activity.runs
    elsewhere = runs._replace(last_road=np.random.default_rng(0).permutation(runs.last_road.clip(0)))

    def policies(runs):
        activity = replace(edition.activity, runs=runs)
        ranked = ranking.rank_demonstrators(
            edition.days, activity, edition.streets, edition.settings, np.ones(10, bool)
        )
        material = Material(edition.days, activity, edition.streets, edition.fine_calendar, np.zeros(10, int))
        regions = Regions(pool, material, [ranked])
        regions.fit_reward(ranked, nu=1)
        regions.estimate(np.ones(1, bool))
        planning.plan_strategies(regions, edition.settings, default_recipes(edition.settings, True), nu=1)
        return [planning.collect_policy(regions, name) for name in ("rank-irl", "demand")]

    with launch() as connect, connect() as pool:
        true, scrambled = pool.run(lambda: (policies(runs), policies(elsewhere)))
    assert np.array_equal(true[0], scrambled[0])
    assert not np.allclose(true[1], scrambled[1], atol=0.1)


def test_one_worker_gives_the_same_model_as_two(city, early_logs, city_store, tmp_path):
    summary = train(early_logs, city.roads, tmp_path / "store", timezone=city.timezone, workers=1)
    one, two = (Edition.open(store).version for store in (tmp_path / "store", city_store))
    assert summary["run"]["cpus"] == 1
    assert one.details == two.details
    assert {name: file.checksum for name, file in one.files.items()} == {
        name: file.checksum for name, file in two.files.items()
    }


def test_slots_planned_apart_as_on_a_large_map_give_the_same_model(city_store, retrain, monkeypatch):
    monkeypatch.setattr(planning, "CELLS_AT_ONCE", 1)
    together, (apart, _) = Edition.open(city_store), retrain()
    assert apart.details == together.details
    assert [file.checksum for file in apart.version.files.values()] == [
        file.checksum for file in together.version.files.values()
    ]


def test_the_regions_size_changes_neither_the_reward_at_nu_1_nor_the_forecast(retrain):
    (coarse, _), (fine, summary) = retrain(nu=1), retrain(nu=1, resolution=8)
    assert len(summary["regions"]) > 3 * len(coarse.details["regions"])
    assert len(summary["run"]["reused_days"]) == 10
    assert fine.findings.reward == pytest.approx(coarse.findings.reward, abs=1e-3)
    assert fine.strategy("fleet").expected_min == pytest.approx(coarse.strategy("fleet").expected_min, rel=0.1)


def test_a_nu_below_1_is_another_programme_that_also_finds_the_demand(city, city_store, retrain):
    usual, (trimmed, summary) = Edition.open(city_store), retrain(nu=0.7)
    assert list(usual.details["trial"]["ordering_by_nu"]) == ["1.0", "0.9"]
    assert summary["nu"] == 0.7
    assert np.abs(trimmed.findings.reward - usual.findings.reward).max() > 0.3
    assert reward_against_demand(trimmed, city.demand) > 0.4


def test_with_too_few_days_the_plan_is_cautious_and_it_says_so(city, retrain, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    edition, summary = retrain(logs_of(city, city.days[:3], logs))
    assert summary["trial"] is None
    assert "untested" in summary["notes"][0]
    assert summary["recipes"]["combined"]["temperatures"] > [TEMPERATURES_MIN[0]]
    assert edition.strategies == ["combined", "demand", "rank-irl", "fleet"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.slice(0, 400), "Too little data to rank"),
        (
            lambda log: log.set_column(2, "lon", pyarrow.array(log["lon"].to_numpy() + 0.5)),
            "could be matched",
        ),
    ],
)
def test_a_refused_run_leaves_the_store_as_it_was(city, retrain, tmp_path, change, message):
    log = pyarrow.csv.read_csv(city.traces / f"{city.days[0]}.csv")
    pyarrow.csv.write_csv(change(log), tmp_path / "log.csv")
    before = contents(retrain.store)
    with pytest.raises(InputError, match=message):
        retrain(tmp_path / "log.csv")
    assert contents(retrain.store) == before


def test_ranking_by_fares_or_by_true_skill_also_finds_the_demand(city, retrain, tmp_path):
    assert reward_against_demand(retrain(rank_by="fare")[0], city.demand) > 0.3
    rows = [f"{cab},{-skill}" for cab, skill in zip(city.vehicles, city.skill.mean(axis=1), strict=True)]
    (tmp_path / "worst-first.csv").write_text("\n".join(["vehicle,score", *rows]))
    assert reward_against_demand(retrain(scores=tmp_path / "worst-first.csv")[0], city.demand) < -0.3


def test_pruning_lists_the_stints_that_it_sets_aside(city, city_store, retrain):
    _, summary = retrain(revise_ranks="prune")
    aside = summary["revised_ranks"]
    assert sum(summary["ranks"]) + len(aside) == sum(Edition.open(city_store).details["ranks"])
    assert aside
    assert {(one["vehicle"] in city.vehicles, one["rank"]) for one in aside} == {(True, 0)}


def test_the_papers_preset_has_three_ranks_of_ten_small_regions_and_a_greedy_policy(retrain):
    edition, summary = retrain(preset="paper")
    assert summary["ranks"] == [10, 10, 10]
    assert max(region["roads"] for region in summary["regions"]) <= 130
    probability = edition.strategy().probability
    assert np.mean((probability < 1e-6) | (probability > 1 - 1e-6)) > 0.95


def test_advice_keeps_off_avoided_roads_with_custom_slots(city_store, retrain, tmp_path):
    before = Edition.open(city_store)
    busiest = before.findings.pickups.sum(axis=1).argsort()[-15:]
    ids = before.network.attributes["edge_id"].take(busiest).to_pylist()
    (tmp_path / "avoid.csv").write_text("\n".join(["edge_id", *map(str, ids)]))
    edition, _ = retrain(avoid=tmp_path / "avoid.csv", slots="6,18")
    network = edition.network
    enters = np.isin(network.turn_to, busiest) & edition.forecast.core[network.turn_from]
    assert before.strategy().probability[enters].max() > 0.5
    for name in edition.strategies:
        assert edition.strategy(name).probability.shape[1] == 4
        assert not edition.strategy(name).probability[enters].any()


def test_with_no_road_file_the_network_is_traced_and_advice_still_helps(city, early_logs, tmp_path):
    summary = train(early_logs, None, tmp_path / "store", timezone=city.timezone)
    assert summary["logs"]["matched"] > 0.9 * summary["logs"]["fixes"]
    assert summary["trial"]["markets"]["gain"] > 0.05


def test_a_loaded_model_takes_up_a_new_version_on_refresh(retrain):
    model = load_model(retrain.store)
    assert not model.refresh()
    old, (_, summary) = model.version, retrain(temperature=0.5, keep=1)
    assert model.version == old
    assert model.refresh()
    assert model.version == summary["version"]
    assert model.details["recipes"]["demand"]["temperatures"][-1] == 0.5


def test_exported_turns_cover_every_road_and_sum_to_one(city, city_store, tmp_path):
    roads = pq.read_table(city.roads).to_pandas().set_index("edge_id")
    for strategy in ("combined", "rank-irl", "demand", "fleet"):
        export(city_store, turns=tmp_path / "turns.parquet", time="2030-01-05T22:00", strategy=strategy)
        turns = pq.read_table(tmp_path / "turns.parquet").to_pandas()
        assert list(turns) == ["edge_id", "next_edge_id", "probability"]
        assert np.array_equal(roads.v[turns.edge_id], roads.u[turns.next_edge_id])
        sums = turns.groupby("edge_id").probability.sum()
        assert set(sums.index) == set(roads.index[roads.v.isin(roads.u)])
        assert sums.to_numpy() == pytest.approx(1, abs=1e-12)
    export(city_store, all_slots=tmp_path, strategy="fleet")
    calendar = json.loads((tmp_path / "calendar.json").read_text())
    (slot,) = (one["slot"] for one in calendar["slots"] if one["days"] == "weekend" and one["start_hour"] == 21)
    assert (
        pq.read_table(tmp_path / "turns.parquet", filters=[("slot", "=", slot)]).to_pandas()[list(turns)].equals(turns)
    )


@pytest.mark.parametrize("suffix", ["parquet", "gpkg", "geojson"])
def test_exported_roads_open_in_geopandas(city_store, tmp_path, suffix):
    import geopandas

    export(city_store, roads=(path := tmp_path / f"roads.{suffix}"), time="2024-03-04T03:00")
    roads = geopandas.read_parquet(path) if suffix == "parquet" else geopandas.read_file(path)
    edition = Edition.open(city_store)
    assert roads.crs.to_epsg() == 4326
    assert roads.value.to_numpy() == pytest.approx(edition.strategy().value[:, 1])
    assert roads.pickup_chance.to_numpy() == pytest.approx(edition.forecast.chance[:, 1])


def test_exported_features_give_the_regions_margins_in_one_citywide_fit(city_store, tmp_path):
    export(city_store, features=tmp_path)
    features, ranks = (
        load_npz(tmp_path / "features.npz"),
        pq.read_table(tmp_path / "demonstrators.parquet")["rank"].to_numpy(),
    )
    assert features.sum(axis=1) == pytest.approx(1, abs=1e-4)
    scale = (features.mean(axis=0) + 1e-4) ** -0.5
    citywide = fit_rank_irl((features * scale).tocsr()[ranks > 0], ranks[ranks > 0], nu=1)
    margins = [region["margin"] for region in Edition.open(city_store).details["regions"]]
    regions = pq.read_table(tmp_path / "roads.parquet").to_pandas().assign(square=citywide.weights**2).groupby("region")
    assert margins == pytest.approx(citywide.optimum * np.sqrt(regions.square.sum().to_numpy()), rel=1e-4)


def test_a_plan_for_a_tenth_of_the_fleet_is_scored_at_that_share_and_0_means_all(city_store, retrain):
    safe, (_, summary) = Edition.open(city_store).details["trial"]["markets"], retrain(adoption=0.1)
    bold = summary["trial"]["markets"]
    assert (safe["adoption"], bold["adoption"]) == (1, 0.1)
    assert bold["gain"] == bold["strategies"]["combined"][0]["followers"]["gain"] > 0


def test_the_true_wait_of_an_airport_queue_with_silent_cabs_is_recovered(tmp_path):
    city = simulate_city(tmp_path, blocks=14, days=4, airport=True)
    (queue,) = train(city.traces, city.roads, tmp_path / "store", timezone=city.timezone)["queues"]
    assert [queue["lot"]["lon"], queue["lot"]["lat"]] == pytest.approx(city.airport.lot, abs=1e-3)
    assert np.mean(queue["stay"]["minutes"]) == pytest.approx(city.airport.wait_min, rel=0.25)
    lon, lat = city.airport.terminal
    advice = load_model(tmp_path / "store").advise(lat, lon, f"{city.days[-1]}T10:00", strategy="fleet")
    assert queue["go_back"]["minutes"][3] < advice.expected_minutes < queue["stay"]["minutes"][3]
