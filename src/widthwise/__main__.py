from widthwise.cli.main import main

main()
