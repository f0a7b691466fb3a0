"""Checks that only src/os/ knows the platform. Elsewhere, every header and every call must be on a list here.

Calls are read from the object files, since a portable header such as uv.h brings the system's declarations with it.
usage: os_boundary.py BUILD [SOURCE]
"""
import re
import sys
from pathlib import Path

import symbols

HEADERS = re.compile(r"""
    (assert|ctype|errno|float|inttypes|limits|math|stdalign|stdarg|stdatomic|stdbool|stddef|stdint|stdio|stdlib|string
     |time)\.h
  | (strings|getopt|sys/queue)\.h  # every toolchain has these, or is given them
  | (uv|jansson|sodium|sqlite3|zstd|zlib|argon2|microhttpd|natpmp|qrencode)\.h | (gnutls|ngtcp2|curl|miniupnpc)/\w+\.h
""", re.VERBOSE)
PLATFORM_MACROS = re.compile(r"\b(_?WIN(32|64)|__(linux|unix|APPLE|MACH|GLIBC|MINGW\d+)__|_MSC_VER)\b")

LIBRARIES = re.compile(r"""
    (uv|json|jansson|sodium|crypto|randombytes|sqlite3|ZSTD|argon2(id)?|MHD|QRcode|gnutls|ngtcp2|curl|UPNP)_\w+
  | \w*(natpmp|UPNP)\w* | (in|de)flate\w* | upnpDiscover\w* | miniwget\w* | send(newportmapping|publicaddress)request
  | __(asan|ubsan|sanitizer|sancov|stack_chk|start___sancov|stop___sancov)_\w+ | __[a-z]+[dt]i[23]  # the compiler's
  | _GLOBAL_OFFSET_TABLE_ | __tls_get_addr
""", re.VERBOSE)
# ISO C, less what differs between systems all the same: files, signals, the shell and local time.
STANDARD = set("""
    abort abs atoi bsearch calloc exit free getenv labs llabs malloc qsort realloc
    strtod strtol strtoll strtoul strtoull
    memchr memcmp memcpy memmove memset strcat strchr strcmp strcpy strcspn strlen strncmp strncpy strpbrk strrchr
    strspn strstr strerror strftime tolower toupper
    stdin stdout stderr fflush fgets fprintf fputc fputs fwrite getc getchar printf putc putchar puts snprintf sprintf
    sscanf vfprintf vprintf vsnprintf
    ceil exp exp2 fabs floor fmax fmin fmod ldexp llround log log10 log2 lround pow round sqrt trunc
""".split())
# Every toolchain has these, or os/win/prelude.h supplies them.
EXTENSIONS = set("""
    asprintf vasprintf strdup strnlen strcasecmp strncasecmp strsep strtok_r getline reallocarray random
    getopt_long optarg opterr optind optopt htonl htons ntohl ntohs inet_ntop inet_pton
""".split())
# What the compiler or glibc's headers make of standard calls and of libmicrohttpd's FD_ISSET.
LOWERED = set("""
    bcmp stpcpy __getdelim __errno_location __assert_fail __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc
    __fdelt_chk
""".split())


def is_portable(name: str) -> bool:
    plain = re.sub(r"^__isoc\d\d_|^__(\w+)_chk$", r"\1", name)
    return name in LOWERED or plain in STANDARD or plain in EXTENSIONS or bool(LIBRARIES.fullmatch(name))


def text_faults(source: Path, path: Path) -> list[str]:
    found = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        included = re.match(r'\s*#\s*include\s*(?:<(.*?)>|"(.*?)")', line)
        system, own = included.groups() if included else (None, None)
        if own and own.endswith(".h") and not (source / own).exists() and not own.endswith(("_list.h", "_files.h")):
            system = own  # the compiler would look for it among the system's; those two are generated
        if (system and not HEADERS.fullmatch(system)) or re.match(r"os/.*/", own or "") or PLATFORM_MACROS.search(line):
            found.append(f"{path}:{number}: only os/ may have {line.strip()}")
    return found


def faults(source: Path, build: Path) -> list[str]:
    found = [fault for path in sorted(source.rglob("*.[ch]")) if path.relative_to(source).parts[0] != "os"
             for fault in text_faults(source, path)]
    units = symbols.read(source, build)
    services = set(re.findall(r"\w+", " ".join(path.read_text() for path in source.glob("os/*.h"))))
    ours = {name for path, unit in units.items() for name in unit.defines if path.parts[0] != "os" or name in services}
    for path, unit in sorted(units.items()):
        if path.parts[0] != "os" and (calls := sorted(name for name in unit.uses - ours if not is_portable(name))):
            found.append(f"{source / path}: only os/ may use {', '.join(calls)}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[2] if sys.argv[2:] else "src"), Path(sys.argv[1]))) or 0)
