from ferris_bridge.cli.main import main

main()
