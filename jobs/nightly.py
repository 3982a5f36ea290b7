"""`irl-dist nightly` as the entry point of a Ray job. It takes the same flags."""

import sys

from irl_dist.cli.app import main

if __name__ == "__main__":
    main(["nightly", *sys.argv[1:]])
