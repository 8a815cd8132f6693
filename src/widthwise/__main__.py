"""Starts the command, so that Ctrl-C gives no traceback even while it is being imported."""

import sys


def start() -> None:
    try:
        from widthwise.cli.main import main

        main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    start()
