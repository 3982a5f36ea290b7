import time

from hypothesis import given
from hypothesis import strategies as st

from irl_dist.service.access import Access

ACCESS, OTHER = Access("one token"), Access("another token")


@given(st.text(min_size=1))
def test_a_key_opens_its_own_cab_under_its_own_token(vehicle):
    key = ACCESS.key_for(vehicle).encode()
    assert (ACCESS.cab_of(key), OTHER.cab_of(key), ACCESS.is_token(key)) == (vehicle, None, False)


def test_a_key_with_any_character_changed_or_cut_off_opens_nothing():
    key = ACCESS.key_for("cab-1", 4_000_000_000).encode()
    changed = [key[:at] + bytes([key[at] ^ 1]) + key[at + 1 :] for at in range(len(key))]
    assert {ACCESS.cab_of(one) for one in [*changed, *(key[:end] for end in range(len(key)))]} == {None}


def test_a_key_ends_at_its_expiry():
    now_s = int(time.time())
    assert [ACCESS.cab_of(ACCESS.key_for("7", now_s + lead_s).encode()) for lead_s in (-1, 600)] == [None, "7"]
