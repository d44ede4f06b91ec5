"""The `muster` command."""

import signal
import sys

from muster._native import run_command_line


def main() -> None:
    # The command tidies up and then dies of the signal, which Python's handler must not turn into an exception.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run_command_line(["muster", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
