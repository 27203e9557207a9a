from fullcount_cli.main import main

main()
