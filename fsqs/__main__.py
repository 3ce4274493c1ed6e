"""`python -m fsqs` is the `fsqs` command."""

from fsqs.cli import main

if __name__ == "__main__":
    main()
