from dia_cli.main import main

main()
