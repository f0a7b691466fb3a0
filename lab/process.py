"""A program running in the lab. JSON lines on its standard output become events."""
import json
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

Event = dict[str, Any]
T = TypeVar("T")

# How long anything may take before it counts as never: generous, for sanitizers on a busy machine.
PATIENCE_S = 40.0


def until(condition: Callable[[], T | None], what: str, seconds: float = PATIENCE_S) -> T:
    """Polls for something that no event announces, and returns the first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s in vain for {what}")
        time.sleep(0.05)
    return result


class Process:
    def __init__(self, label: str, argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        self.label, self.started = label, time.monotonic()
        self.stdout = self.stderr = ""
        self.seen: list[Event] = []  # every event so far, with "at" added: its arrival on time.monotonic's clock
        self._unclaimed: list[Event] = []
        self._log: list[str] = []
        self._open_pipes = 2
        self._news = threading.Condition()
        self.popen = subprocess.Popen(argv, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                      stderr=subprocess.PIPE, text=True, errors="replace", start_new_session=True)
        for pipe in self.popen.stdout, self.popen.stderr:
            threading.Thread(target=self._read, args=(pipe,), daemon=True).start()

    def _read(self, pipe: IO[str]) -> None:
        with pipe:
            for line in pipe:
                with self._news:
                    self._log.append(f"{time.monotonic() - self.started:7.3f} {line.rstrip()[:400]}")
                    if pipe is self.popen.stderr:
                        self.stderr += line
                    else:
                        self._take_output(line)
                    self._news.notify_all()
        with self._news:
            self._open_pipes -= 1
            self._news.notify_all()

    def _take_output(self, line: str) -> None:
        self.stdout += line
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                event.setdefault("at", time.monotonic())
                self.seen.append(event)
                self._unclaimed.append(event)

    def _await(self, find: Callable[[], T | None], what: str, seconds: float) -> T:
        with self._news:
            self._news.wait_for(lambda: find() is not None or not self._open_pipes, seconds)
            found = find()
        if found is None:
            why = f"within {seconds} s" if self._open_pipes else "before it ended"
            raise AssertionError(f"no {what} {why} from {self.log(15)}")
        return found

    def events(self, event: str, /, **fields: object) -> list[Event]:
        """All such events so far."""
        return [each for each in self.seen if _matches(each, event, fields)]

    def wait(self, event: str, /, seconds: float = PATIENCE_S, where: Callable[[Event], object] = bool,
             **fields: object) -> Event:
        """The oldest such event that no earlier call has returned. Fails if none comes."""
        def find() -> Event | None:
            return next((each for each in self._unclaimed if _matches(each, event, fields) and where(each)), None)

        found = self._await(find, f"`{event}` event {fields or ''}", seconds)
        with self._news:
            self._unclaimed.remove(found)
        return found

    def skip_events(self) -> None:
        """Makes `wait` look only at events from now on."""
        with self._news:
            self._unclaimed.clear()

    def wait_text(self, pattern: str, seconds: float = PATIENCE_S) -> re.Match[str]:
        """Waits for a regular expression in either output."""
        return self._await(lambda: re.search(pattern, self.stdout) or re.search(pattern, self.stderr),
                           f"/{pattern}/", seconds)

    def type(self, text: str) -> None:
        assert self.popen.stdin
        self.popen.stdin.write(text)
        self.popen.stdin.flush()

    def close_input(self) -> None:
        assert self.popen.stdin
        with suppress(BrokenPipeError):
            self.popen.stdin.close()

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def finish(self, seconds: float = PATIENCE_S) -> int:
        """Waits for it to end by itself, and returns its exit status."""
        try:
            status = self.popen.wait(seconds)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {seconds} s: {self.log(15)}") from None
        with self._news:  # briefly, since a child that it left may hold the pipes open
            self._news.wait_for(lambda: not self._open_pipes, 2)
        return status

    def send_signal(self, how: int) -> None:
        self.popen.send_signal(how)

    def stop(self, how: int = signal.SIGTERM, seconds: float = PATIENCE_S) -> None:
        """Asks it to end, with SIGTERM by default, and insists on exit status 0."""
        self.send_signal(how)
        status = self.finish(seconds)
        assert status == 0, f"exit status {status} from {self.log(15)}"

    def kill(self) -> None:
        """Ends it and its process group at once, as a power cut would."""
        if self.running:
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def rss_mb(self, field: str = "VmHWM") -> float:
        """Resident memory: at its peak, or with "VmRSS" now."""
        return int(Path(f"/proc/{self.popen.pid}/status").read_text().split(field + ":")[1].split()[0]) * 1024 / 1e6

    def cpu_s(self) -> float:
        """CPU time of its living threads."""
        return sum(int(task.read_text().split()[0])
                   for task in Path(f"/proc/{self.popen.pid}/task").glob("*/schedstat")) / 1e9

    def log(self, lines: int = 80) -> str:
        return "\n".join([f"{self.label} (status {self.popen.poll()})", *self._log[-lines:]])


def _matches(event: Event, name: str, fields: Mapping[str, object]) -> bool:
    return event.get("event") == name and all(event.get(key) == value for key, value in fields.items())
