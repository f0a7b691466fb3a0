"""What a user would pick instead, set up between the lab's homes `a` (the service, behind a "full" NAT) and `b`.

Each function returns the loopback port on `b` that reaches `port` on `a`, whose outside address is `wan`.
"""
import os
import pwd
from pathlib import Path

from lab import Lab


def forwarded_port(lab: Lab, wan: str, port: int) -> int:
    """No tunnel: kernel TCP through a forwarded port, with socat at both ends to reach loopback."""
    for machine, listen, target in ("a", "7100", f"127.0.0.1:{port}"), ("b", "7003,bind=127.0.0.1", f"{wan}:7100"):
        lab.start(machine, "socat", "-d", "-d", "-b", 262144, f"TCP-LISTEN:{listen},fork,reuseaddr,nodelay",
                  f"TCP:{target},nodelay").wait_text("listening on")
    return 7003


def ssh(lab: Lab, wan: str, port: int) -> int:
    key = lab.dir / "ssh-key"
    lab.run("a", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    # Root of a user namespace cannot separate privileges, so there sshd runs as the ordinary user that we are outside.
    outside_uid = int(Path("/proc/self/uid_map").read_text().split()[1])
    as_user = ["unshare", f"--map-user={outside_uid}"] if outside_uid else []
    os.makedirs("/run/sshd", exist_ok=True)
    lab.start("a", *as_user, "/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", "-h", key, "-p", 2222,
              "-o", "StrictModes=no", "-o", f"AuthorizedKeysFile={key}.pub", "-o", "PasswordAuthentication=no",
              "-o", "PidFile=none").wait_text("Server listening")
    lab.start("b", "ssh", "-v", "-N", "-F", "/dev/null", "-i", key, "-p", 2222, "-c", "aes128-gcm@openssh.com",
              "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
              "-L", f"127.0.0.1:7001:127.0.0.1:{port}", f"{pwd.getpwuid(outside_uid).pw_name}@{wan}"
              ).wait_text("Entering interactive session")
    return 7001


def kcptun(lab: Lab, wan: str, port: int) -> int:
    tuned = ["--mode", "fast2", "--nocomp", "--crypt", "aes-128", "--sndwnd", 1024, "--rcvwnd", 1024, "--quiet"]
    lab.start("a", "kcptun-server", "-l", ":29900", "-t", f"127.0.0.1:{port}", *tuned).wait_text("listening on")
    lab.start("b", "kcptun-client", "-r", f"{wan}:29900", "-l", "127.0.0.1:7002", *tuned).wait_text("listening on")
    return 7002
