"""OpenStreetMap's `:conditional` tags. Advice must be legal at any hour, so a rule for some hours holds at all."""

import re

SUFFIX = ":conditional"
_RULE = re.compile(r"([^@]+)@((?:\([^)]*\)|[^;(]|\()*);?")  # A semicolon in brackets parts hours, not rules.
_FOR_OTHER_VEHICLES = re.compile(
    r"\b(?:max)?(?:weight|weightrating|axleload|axles|length|width|height)\s*>|\b(?:hgv|hazmat|trailer|caravan)\b"
)


def values_at_times(text: str) -> list[str]:
    """The values that a conditional tag can take for a taxi. A value with no condition is one of them."""
    rules = _RULE.findall(text) or [(text, "")]
    return [value.strip() for value, condition in rules if value.strip() and not _FOR_OTHER_VEHICLES.search(condition)]


def at_all_times(tags: dict[str, str]) -> list[dict[str, str]]:
    """The tags as they usually stand, and as they stand under each condition."""
    return [tags] + [
        tags | {key.removesuffix(SUFFIX): value}
        for key, text in tags.items()
        if key.endswith(SUFFIX)
        for value in values_at_times(text)
    ]
