"""One real server answers all of these. The last test stops it."""

import json
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

import jsonschema
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from irl_dist import Dispatcher, load_model
from irl_dist.service.batches import MAX_ROWS
from irl_dist.service.guard import MAX_BODY_BYTES
from irl_dist.store.store import Store
from tests.fixtures import assert_only_loopback, wait_until
from tests.service.running import EVENING_S, ODD_IDS, TOKEN, position, serving
from tests.store.released import HERE, exit_code, publish_again

MAX_CABS = 60
CLOSED = ["/metrics", "/openapi.json", "/v1/fleet", "/v1/map", "/v1/links?vehicle=a", "/v1/advice/a", "/docs", "/x"]


@pytest.fixture(scope="module")
def service(store):
    with serving(store, "--max-cabs", MAX_CABS, "--refresh-s", 0.05, token=f"{TOKEN}\n") as running:
        yield running


def samples(service):
    families = text_string_to_metric_families(service.ask("/metrics").body.decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_advice_is_the_dispatchers_and_has_every_key_of_advise(service, store):
    rows, model = [position(f"cab-{number}") for number in range(3)], load_model(store)
    service.post(*rows)
    twin = Dispatcher(model)
    twin.update(**{key: [row[key] for row in rows] for key in rows[0]})
    for row in rows:
        advice = service.advice(row["vehicle"]).json
        assert advice == json.loads(json.dumps(twin.answer(row["vehicle"])))
    assert advice.keys() >= model.advise(*HERE, EVENING_S).keys()
    assert (advice["route"][0]["name"], "Retrain" in advice["notice"]) == ("Ash Avenue", True)
    assert service.ask("/v1/routes", ["cab-2", "nobody", None]).json["cabs"] == [
        {"vehicle": "cab-2", "status": "vacant", "edge_ids": [road["edge_id"] for road in advice["route"]]},
        {"vehicle": "nobody", "status": "unknown", "edge_ids": []},
        {"vehicle": None, "status": "unknown", "edge_ids": []},
    ]


def test_a_cab_that_is_hired_or_unknown_gets_no_route(service):
    service.post(position(17, occupied=True))
    answers = [service.advice(vehicle) for vehicle in ("17", "nobody")]
    found = [(one.status, one.json["status"], one.json["route"]) for one in answers]
    assert found == [(200, "occupied", []), (404, "unknown", [])]


def test_it_listens_on_loopback_alone_and_starts_no_process(service):
    process = psutil.Process(service.process.pid)
    assert_only_loopback([process])
    assert not process.children()


@pytest.mark.parametrize("bearer", [None, " ", TOKEN[:-1], TOKEN + "x", "é"])
def test_without_the_token_only_the_health_check_and_the_empty_pages_answer(service, bearer):
    refusals = [service.ask(path, bearer=bearer) for path in CLOSED]
    refusals += [service.ask(path, [position("intruder")], bearer) for path in ("/v1/positions", "/v1/routes", "/")]
    assert {(one.status, one.headers["WWW-Authenticate"]) for one in refusals} == {(401, "Bearer")}
    assert service.advice("intruder").status == 404
    assert {service.ask(path, bearer=bearer).status for path in ("/healthz", "/", "/driver")} == {200}
    assert service.ask("/healthz", bearer=bearer, method="HEAD").status == 200


def test_a_token_in_the_address_opens_nothing(service):
    assert service.ask(f"/v1/fleet?token={TOKEN}", bearer=None).status == 401


def test_a_drivers_key_opens_that_cabs_advice_and_nothing_else(service):
    service.post(position("mine"), position("mine/too"))
    link = service.link("mine")
    key = link["key"]
    assert link["url"] == f"{service.url}/driver#{key}"
    for path in ("/v1/advice", "/v1/advice/mine", "/v1/advice?vehicle=mine&map=true"):
        assert service.ask(path, bearer=key).json["vehicle"] == "mine"
    others = ["/v1/advice/mine/too", "/v1/advice?vehicle=17", "/v1/advice/", "/v1/advice/../fleet", *CLOSED]
    assert {service.ask(path, bearer=key).status for path in others} == {401}
    assert {service.ask(path, ["mine"], key).status for path in ("/v1/positions", "/v1/routes", "/v1/advice")} == {401}
    shift = service.ask("/v1/links?vehicle=mine&hours=12").json
    assert shift["expires"] == pytest.approx(time.time() + 12 * 3600, abs=600)
    assert service.advice("mine", shift["key"]).status == 200


@pytest.mark.parametrize("vehicle", ODD_IDS)
def test_any_printable_id_stays_as_it_is(service, vehicle):
    service.post(position(vehicle))
    answers = [
        service.advice(vehicle),
        service.ask(f"/v1/advice?vehicle={quote(vehicle)}"),
        service.ask("/v1/advice", bearer=service.link(vehicle)["key"]),
    ]
    assert {(one.json["vehicle"], one.json["status"]) for one in answers} == {(vehicle, "vacant")}


def test_each_bad_row_is_answered_and_the_rest_are_taken(service):
    first, clock_s = position("good"), service.ask("/v1/fleet").json["time"]
    local = datetime.fromtimestamp(first["time"], ZoneInfo("Australia/Brisbane"))
    rows = [
        (first, None),
        (first, "repeated"),
        ([1, 2], "bad_row"),
        (None, "bad_row"),
        ({}, "bad_vehicle"),
        (position("x" * 129), "bad_vehicle"),
        (position("\ud800"), "bad_vehicle"),
        (position({"id": 1}), "bad_vehicle"),
        (position("bad", time="noon:ish"), "bad_time"),
        (position("bad", time=1000 * EVENING_S), "bad_time"),
        (position("bad", time=EVENING_S + 86_400), "ahead"),
        (position("bad", lat=float("nan")), "bad_position"),
        (position("bad", lat=[1], lon=10**400), "bad_position"),
        (position("bad", lat=0, lon=0), "bad_position"),
        (position("bad", occupied=None), "bad_occupied"),
        (position("good-2", heading=float("nan"), time=local.isoformat(), more="is ignored"), None),
        (position("good-3", heading=None, time=f"{local:%Y-%m-%d %H:%M:%S}", occupied=0), None),
    ]
    receipt = service.ask("/v1/positions", [row for row, _ in rows]).json
    expected = {index: reason for index, (_, reason) in enumerate(rows) if reason}
    assert {one["index"]: one["reason"] for one in receipt["rejected"]} == expected
    assert (receipt["accepted"], service.advice("bad").status) == (3, 404)
    assert service.advice("good-3").json["position"]["time"] == int(first["time"])
    assert service.ask("/v1/fleet").json["time"] == pytest.approx(clock_s, abs=5)


def test_an_empty_batch_and_a_byte_order_mark_are_taken(service):
    service.post()
    assert service.ask("/v1/positions", json.dumps([position("marked")]).encode("utf-8-sig")).json["accepted"] == 1


@pytest.mark.parametrize("body", [b"", b"[{", b"{}", b"\xff\xfe\xfd", b"[" * 100_000], ids=lambda body: body[:3])
def test_a_body_that_is_no_array_is_refused_with_an_example(service, body):
    refusal = service.ask("/v1/positions", body)
    assert (refusal.status, '[{"vehicle"' in refusal.json["detail"]) == (400, True)


def test_a_body_past_the_limit_is_refused_before_it_has_ended(service):
    megabyte = b"%x\r\n%s\r\n" % (1 << 20, b" " * (1 << 20))
    beginnings = {("Content-Length", 10**12): b"[", ("Transfer-Encoding", "chunked"): megabyte * 5}
    for header, beginning in beginnings.items():
        with service.connect() as connection:
            connection.putrequest("POST", "/v1/positions")
            connection.putheader("Authorization", f"Bearer {TOKEN}")
            connection.putheader(*header)
            connection.endheaders(beginning)
            refusal = connection.getresponse()
            assert (refusal.status, b"4 MiB" in refusal.read()) == (413, True)


def test_the_limits_on_bytes_rows_and_ids_are_exact(service):
    bodies = [b"[]".ljust(MAX_BODY_BYTES), b"[]".ljust(MAX_BODY_BYTES + 1), [0] * MAX_ROWS, [0] * (MAX_ROWS + 1)]
    assert [service.ask("/v1/positions", body).status for body in bodies] == [200, 413, 200, 413]
    assert service.ask("/v1/positions", iter([b"[", json.dumps(position("chunks")).encode(), b"]"])).json["accepted"]
    assert [service.advice("x" * length).status for length in (128, 129)] == [404, 400]
    refusals = [service.ask(f"/v1/links?{query}") for query in ("vehicle=%0A", "vehicle=a&hours=nan", "")]
    assert {(one.status, type(one.json["detail"])) for one in refusals} == {(400, str)}


def test_headers_have_a_limit(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: here\r\nLong: " + b"x" * 20_000)
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_the_answers_fit_the_openapi_document(service):
    described = service.ask("/openapi.json").json
    service.post(position("near"), position("far", lat=HERE[0] - 0.02), position("hired", occupied=True))
    cases = [
        ("/v1/positions", "post", service.ask("/v1/positions", [position("near"), 5])),
        ("/v1/positions", "post", service.ask("/v1/positions", {})),
        ("/v1/routes", "post", service.ask("/v1/routes", ["near", "far"])),
        *(("/v1/advice/{vehicle}", "get", service.advice(one)) for one in ("near", "far", "hired", "nobody")),
        *((path, "get", service.ask(f"{path}?vehicle=near")) for path in ("/v1/links", "/v1/fleet", "/healthz")),
    ]
    for path, method, answer in cases:
        responses = described["paths"][path][method]["responses"]
        schema = (responses.get(str(answer.status)) or responses["4XX"])["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json, schema | {"components": described["components"]})
    batch = described["paths"]["/v1/positions"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    jsonschema.validate([position("near")], batch)
    assert described["components"]["securitySchemes"][next(iter(described["security"][0]))]["scheme"] == "bearer"
    assert {service.ask(path).status for path in ("/docs", "/redoc")} == {404}


def test_the_offices_view_gives_no_cab_a_route(service):
    def route_of(vehicle):
        fleet = service.ask("/v1/fleet").json
        at = fleet["vehicle"].index(vehicle)
        return fleet["roads"][slice(*fleet["route_start"][at : at + 2])]

    service.post(position("unadvised"))
    assert route_of("unadvised") == []
    advised = [road["edge_id"] for road in service.advice("unadvised").json["route"]]
    assert route_of("unadvised") == advised  # In this town a road's number is its id.


def test_the_feeds_age_grows_until_a_position_is_taken(service):
    def age_s():
        return float(service.advice("cab-0").headers["X-Feed-Age"])

    wait_until(lambda: age_s() >= 0.3)
    assert service.ask("/v1/positions", [position("cab-0", lat=None)]).json["accepted"] == 0
    before_s, began = age_s(), time.monotonic()
    service.post(position("cab-0"))
    assert before_s >= 0.3
    assert age_s() <= time.monotonic() - began + 0.05


def test_metrics_count_and_take_no_label_from_a_client(service):
    def pester(name):
        service.post(position(name))
        return service.advice(name), service.ask(f"/{name}"), service.ask("/v1/fleet", method=name.upper())

    samples(service), pester("first")
    before = samples(service)
    pester("second")
    after = samples(service)
    assert after.keys() == before.keys()
    grown = [("irl_dist_cabs", "vacant"), ("irl_dist_positions_total", "taken")]
    grown += [("irl_dist_requests_total", "advice", "200"), ("irl_dist_request_seconds_count", "positions")]
    assert [after[key] - before[key] for key in grown] == [1, 1, 1, 1]


def test_new_versions_are_taken_up_without_dropping_a_request(service, store):
    def keep_asking():
        answers = []
        while not done.wait(0.005):
            answers.append(service.advice("cab-1"))
        return answers

    done, versions = threading.Event(), [Store(store).current_id()]
    with ThreadPoolExecutor(2) as pool:
        asking = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for _ in range(2):
                versions.append(publish_again(store).id)
                wait_until(lambda: service.advice("cab-1").json["version"] == versions[-1])
        finally:
            done.set()
    answers = [answer for one in asking for answer in one.result()]
    assert {(one.status, bool(one.json["route"])) for one in answers} == {(200, True)}
    assert len({one.json["version"] for one in answers} & set(versions)) > 1


def test_it_goes_on_while_its_store_is_away_and_says_so_once(service, store):
    away = store.rename(store.with_name("away"))
    wait_until(lambda: samples(service)["irl_dist_refresh_failing",] == 1)
    assert service.advice("cab-1").json["route"]
    away.rename(store)
    wait_until(lambda: samples(service)["irl_dist_refresh_failing",] == 0)
    assert service.output.count("Still advising") == 1


def test_cabs_past_the_limit_are_refused_and_the_known_ones_go_on(service):
    receipt = service.ask("/v1/positions", [position(f"extra-{number}") for number in range(MAX_CABS)]).json
    assert {one["reason"] for one in receipt["rejected"]} == {"too_many_cabs"}
    assert len(service.ask("/v1/fleet").json["vehicle"]) == MAX_CABS
    service.post(position("cab-1"))


def test_a_port_in_use_is_one_clear_message(service, store, capsys):
    assert exit_code("serve", store, "--port", service.port) == 2
    assert capsys.readouterr().err.startswith(f"Error: Port {service.port} of 127.0.0.1 is in use.")


@pytest.mark.parametrize(
    ("flags", "token", "message"),
    [
        (["--host", ""], TOKEN, "--host is ''"),
        (["--port", 70_000], TOKEN, "--port is 70000"),
        (["--replay-speed", 0], TOKEN, "--replay-speed is 0"),
        (["--port", 0, "--max-cabs", 0], TOKEN, "cannot follow 0 cabs"),
        (["--port", 0, "--strategy", "luck"], TOKEN, "no strategy 'luck'"),
        ([], "sécret-sécret-sécret", "IRL_DIST_TOKEN has a character"),
    ],
)
def test_a_mistake_exits_2_and_never_shows_the_token(store, capsys, monkeypatch, flags, token, message):
    monkeypatch.setenv("IRL_DIST_TOKEN", token)
    assert exit_code("serve", store, *flags) == 2
    said = "".join(capsys.readouterr())
    assert (message in said, token in said) == (True, False)


def test_sigterm_finishes_the_request_under_way_and_nothing_secret_was_logged(service):
    def is_listening():
        return any(one.status == "LISTEN" for one in psutil.Process(service.process.pid).net_connections())

    body, key = json.dumps([position("cab-2")]).encode(), service.link("mine")["key"]
    with service.connect() as connection:
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Length": len(body), "Expect": "100-continue"}
        connection.request("POST", "/v1/positions", headers=headers)
        assert connection.sock.recv(99).startswith(b"HTTP/1.1 100")
        service.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not is_listening())
        connection.send(body)
        assert json.load(connection.getresponse())["accepted"] == 1
    assert service.process.wait(30) == 0
    assert not any(secret in service.output for secret in (TOKEN, key, "cab-2", "Traceback"))
