#include "os/program.h"

#include "base/util.h"

#include <signal.h>
#include <sys/resource.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

/* Each tunnelled connection is a descriptor, and the usual soft limit is 1,024. */
static void allow_many_files(void) {
    enum { MAC_MOST = 10240 }; /* macOS refuses its own hard limit */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) && files.rlim_cur < MAC_MOST)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){MAC_MOST, files.rlim_max});
}

void ph_program_start(int argc PH_UNUSED, char **argv PH_UNUSED) {
    signal(SIGPIPE, SIG_IGN);
    allow_many_files();
#ifdef __GLIBC__
    /* Left alone, malloc raises both to the largest buffer ever freed, and each thread then keeps that much. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
#endif
}
