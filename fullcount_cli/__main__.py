from fullcount_cli.main import console

console()
