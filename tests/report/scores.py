"""Results of the markets, made up so that a page has something particular to say."""


def market_row(share, gain, spread=0.02, interval=0.01):
    """Of a fleet of 200 cabs. Takings rise by half as much as searches fall."""

    def group(gain):
        return {
            "usual_minutes": 10.0,
            "minutes": 10 * (1 - gain),
            "usual_takings_per_hour": 40.0,
            "takings_per_hour": 40 * (1 + gain / 2),
            "gain": gain,
            "takings_gain": gain / 2,
            "gain_range": [gain - spread, gain + spread],
            "gain_interval": interval and [gain - interval, gain + interval],
        }

    return {"share": share, "cabs": round(200 * share), "followers": group(gain), "fleet": group(gain * share)}


def markets_with(edition, gains, **others):
    """From the gain at each share: of the version's own strategy, and of any others by name."""
    strategies = {edition.strategies[0]: gains} | others
    rows = {name: [market_row(*pair) for pair in own.items()] for name, own in strategies.items()}
    return edition.details["trial"]["markets"] | {"strategies": rows}
