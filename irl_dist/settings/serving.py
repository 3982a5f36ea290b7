"""Where the service listens, whom it follows, and what it replays."""

from dataclasses import dataclass
from datetime import datetime

from irl_dist.settings.fields import Settings, require, setting
from irl_dist.settings.logs import accepts

MAX_CABS = 100_000  # More than any city has. Each takes about half a kilobyte.
MAX_REPLAY_SPEED = 3600.0  # An hour a second, at which nothing can be seen any more.


@dataclass(frozen=True)
class ServeSettings(Settings):
    host: str = setting("127.0.0.1", "The address to listen on. Any but loopback needs a TLS proxy in front.")
    port: int = setting(8000, "The port. 0 takes a free one.")
    max_cabs: int = setting(MAX_CABS, "The most cabs to follow at once.")
    refresh_s: float = setting(5.0, "The seconds between looks at the store for a new version.")
    replay: str | None = setting(None, "Logs to play as if they were live: a file, a folder, a glob or s3://.")
    replay_speed: float = setting(5.0, "The seconds of the logs that are played in a second.")
    replay_from: str | None = setting(None, "A local time, such as 2008-06-04T21:00. Default: the first busy one.")

    def check(self) -> None:
        # An empty host, as from an unset variable, would mean every address.
        require(bool(self.host.strip()), "host", self.host, "name an address, such as 127.0.0.1")
        require(0 <= self.port < 2**16, "port", self.port, "give 0 to 65535")
        require(self.refresh_s > 0, "refresh_s", self.refresh_s, "give seconds above 0")
        speed, start = self.replay_speed, self.replay_from
        require(0 < speed <= MAX_REPLAY_SPEED, "replay_speed", speed, f"give above 0, up to {MAX_REPLAY_SPEED:.0f}")
        require(start is None or accepts(datetime.fromisoformat, start), "replay_from", start, "write 2008-06-04T21:00")
        require(start is None or self.replay is not None, "replay_from", start, "add --replay, with the logs")
