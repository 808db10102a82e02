from hushrules.cli import main

main()
