from agui_check.cli import main

main()
