"""Run a command, and print its wall time and the peak memory of all its processes together. Linux only.

python benchmarks/measure.py venet refresh FOLDER
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def resident_kilobytes(pid: str) -> int:
    """Of a process and its descendants, such as the media workers."""
    with suppress(OSError, StopIteration):
        status = Path("/proc", pid, "status").read_text().splitlines()
        own = int(next(line for line in status if line.startswith("VmRSS")).split()[1])
        children = [
            child for file in Path("/proc", pid, "task").glob("*/children") for child in file.read_text().split()
        ]
        return own + sum(map(resident_kilobytes, children))
    return 0


if __name__ == "__main__":
    started, peak = time.monotonic(), 0
    process = subprocess.Popen(sys.argv[1:])
    while process.poll() is None:
        peak = max(peak, resident_kilobytes(str(process.pid)))
        time.sleep(0.2)
    print(f"{time.monotonic() - started:.0f} s, peak {peak * 1024 / 1e9:.2f} GB")
    sys.exit(process.returncode)
