"""Telling a good match from a poor one."""

from irl_dist.errors import InputError


def check_match_rate(matched_fixes: int, all_fixes: int) -> None:
    if matched_fixes < 0.5 * all_fixes:
        raise InputError(f"Only {matched_fixes:,} of {all_fixes:,} fixes lie on the roads.")
