from hushrules.app.cli import main

main()
