"""`python -m protocols SCRIPT.py -M3`: run an ordinary MPyC program on our runtime."""

from protocols.running.program import main

if __name__ == "__main__":
    main()
