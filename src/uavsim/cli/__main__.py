from uavsim.cli.main import main

main()
