from topophase.cli.main import main

main()
