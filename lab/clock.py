"""A clock that a test moves forward, for time-outs that are too long to wait for."""
import time
from glob import glob
from pathlib import Path


class Clock:
    """Start a process with `env`. Its clocks then run on as usual, but `skip` puts them ahead."""

    def __init__(self, folder: Path) -> None:
        self._file, self._ahead_s = folder / "clock", 0
        self.skip(0)
        # libfaketime frees memory while it holds its lock. ASan's allocator would then ask the time, to see whether to
        # give pages back, and wait for that lock for ever.
        self.env = {"ASAN_OPTIONS": "allocator_release_to_os_interval_ms=-1",
                    "LD_PRELOAD": glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
                    "FAKETIME_TIMESTAMP_FILE": self._file, "FAKETIME_NO_CACHE": 1, "NO_FAKE_STAT": 1}

    def skip(self, seconds: int) -> None:
        self._ahead_s += seconds
        draft = self._file.with_suffix(".new")
        draft.write_text(f"+{self._ahead_s}\n")
        draft.replace(self._file)

    def hurry(self, seconds: int) -> None:
        """Lets that much time pass in a tenth of it, in steps, so that what is due on the way happens."""
        for _ in range(seconds):
            self.skip(1)
            time.sleep(0.1)
