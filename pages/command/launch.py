"""The `arraylab` command. It leaves the engine to the app, which imports it while the browser connects."""

import argparse
import os
import socket
from pathlib import Path

import psutil

APP = Path(__file__).parents[2] / "app.py"


def network_addresses() -> list[str]:
    """This machine's IPv4 addresses on its networks, read from its interfaces without contacting anything."""
    found = (entry for entries in psutil.net_if_addrs().values() for entry in entries if entry.family == socket.AF_INET)
    return [entry.address for entry in found if not entry.address.startswith(("127.", "169.254."))]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "arraylab",
        description="Start the ArrayLab dashboard.",
        epilog="Other options go to `streamlit run`. Without the dashboard, `arraylab run` analyses a study and "
        "`arraylab predict` calls new samples; each has its own --help.",
    )
    parser.add_argument("--port", type=int, help="the port to listen on (default: 8501)")
    parser.add_argument("--share", action="store_true", help="let everyone on this network connect")
    parser.add_argument("--data-dir", type=Path, help="offer the data files in this folder to every viewer")
    parser.add_argument(
        "--memory", type=float, metavar="GB", help="the most to keep of uploads and results (default: half the memory)"
    )
    options, passed_on = parser.parse_known_args(arguments)

    flags = [f"--server.port={options.port}"] if options.port else []
    if options.data_dir:
        if not options.data_dir.is_dir():
            parser.error(f"{options.data_dir} is not a folder")
        os.environ["ARRAYLAB_DATA_DIR"] = str(options.data_dir.resolve())
    if options.memory is not None:
        if not 0 < options.memory < float("inf"):
            parser.error("--memory must be a number of gigabytes above 0")
        os.environ["ARRAYLAB_MEMORY_GB"] = str(options.memory)
    hosts = ["localhost", "127.0.0.1"]
    if options.share:
        port, name, addresses = options.port or 8501, socket.gethostname(), network_addresses() or hosts[:1]
        hosts += [*addresses, name, f"{name}.local"]
        # With its address given, Streamlit does not ask an outside service for it.
        flags = [f"--server.port={port}", "--server.address=0.0.0.0", f"--browser.serverAddress={addresses[0]}"]
        print("Hand out:", " or ".join(f"http://{address}:{port}" for address in addresses))
        print(
            "There is no password: anyone on this network can connect, and can see the data folder's files.", flush=True
        )

    from streamlit.web import cli

    cli.main(["run", str(APP), *flags, *(f"--server.allowedHosts={host}" for host in hosts), *passed_on], "arraylab")


if __name__ == "__main__":
    main()
