from irl_dist.cli.app import main

main()
