"""`irl-dist train` as the entry point of a Ray job. It takes the same flags."""

import sys

from irl_dist.cli.app import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
