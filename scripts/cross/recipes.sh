# shellcheck shell=bash disable=SC2154,SC2034
# How each library is built, as a function named after its Debian source package. libraries.sh runs it in the unpacked
# source. Most configure scripts cost more than the compiling that follows, so where a library needs only a few facts
# about the system, they are stated here.
in_order=(nettle gnutls28 ngtcp2 curl)
independent=(libuv1 libsodium libmicrohttpd sqlite3 libzstd jansson miniupnpc libnatpmp qrencode argon2 zlib cmocka)
sections='-ffunction-sections -fdata-sections'
[ "$target" = musl ] || sections= # MinGW's linker gains nothing from them

on_windows() { [ "$target" = windows ]; }

configure() { /bin/sh ./configure --host="$host" --prefix="$prefix" --libdir="$prefix/lib" --disable-shared "$@"; }

build_nettle() {
    configure --enable-mini-gmp --enable-fat --disable-{documentation,openssl,dependency-tracking} \
        CFLAGS="-O2 $sections" CC_FOR_BUILD="gcc -O2"
    make -j"$jobs" CFLAGS="-O2 $sections" install-{static,headers,pkgconfig}
}

# The ciphers are assembly and the curves are Nettle's, so -O1 loses nothing.
build_gnutls28() {
    local ocsp=--enable-ocsp # curl needs it, except on Windows, where it uses the system's TLS
    if on_windows; then ocsp=--disable-ocsp; fi
    configure --with-nettle-mini --with-included-{libtasn1,unistring} \
        --without-{p11-kit,idn,tpm,tpm2,zlib,brotli,zstd,leancrypto} $ocsp \
        --disable-{doc,tools,tests,cxx,nls,libdane,maintainer-mode,gcc-warnings,dependency-tracking,gost,dhe,padlock} \
        --disable-{srp-authentication,anon-authentication,dtls-srtp-support,ssl2-support,heartbeat-support} \
        CFLAGS=-O0 CPPFLAGS="-I$prefix/include"
    set -- -j"$jobs" CFLAGS="-O1 $sections"
    make "$@" -C gl
    # Reading this header is three quarters of the work on most files.
    # shellcheck disable=SC2016
    make "$@" -C lib --eval 'precompiled: ; $(COMPILE) -x c-header gnutls_int.h' precompiled
    make "$@" -C lib install
    rm "$prefix/lib/libgnutls.la"
}

# usage: library NAME "FLAGS" SOURCE...
library() {
    local name=$1 flags="-O2 -w $sections -D_GNU_SOURCE -DWIN32_LEAN_AND_MEAN -I. -I$prefix/include $2"
    shift 2
    mkdir objects
    if [ -n "${precompiled:-}" ]; then
        # shellcheck disable=SC2086
        echo "#include <$precompiled>" >precompiled.h && $CC $flags precompiled.h
        flags="$flags -include precompiled.h"
    fi
    # shellcheck disable=SC2016
    printf '%s\n' "$@" | xargs -P "$jobs" -n 1 sh -c '$CC $0 -c "$1" -o "objects/$(echo "$1" | tr / _).o"' "$flags"
    rm -f "$prefix/lib/lib$name.a"
    $AR rcs "$prefix/lib/lib$name.a" objects/*.o
}

have() { printf -- '-DHAVE_%s=1 ' "$@"; }

headers() { cp -r "$@" "$prefix/include"; }

# What neither MinGW nor musl brings along.
system_headers() {
    local native
    native=/usr/include/$(gcc -dumpmachine)
    install -CD -m 644 "$native/sys/queue.h" "$prefix/include/sys/queue.h"
    on_windows || ln -sf /usr/include/{linux,asm-generic} "$native/asm" "$prefix/include"
}

build_ngtcp2() {
    local version number flags="-DBUILDING_NGTCP2 -DNGTCP2_STATICLIB -Ilib -Ilib/includes -Icrypto -Icrypto/includes"
    version=$(sed -n '1s/.*(\([0-9.]*\)-.*/\1/p' debian/changelog)
    # shellcheck disable=SC2086
    number=$(printf '0x%02x%02x%02x' ${version//./ })
    sed "s/@PACKAGE_VERSION@/$version/; s/@PACKAGE_VERSION_NUM@/$number/" lib/includes/ngtcp2/version.h.in \
        >lib/includes/ngtcp2/version.h
    on_windows || flags="$flags $(have ARPA_INET_H NETINET_IN_H UNISTD_H ENDIAN_H BYTESWAP_H DECL_BE64TOH DECL_BSWAP_64)"
    precompiled=ngtcp2/ngtcp2.h library ngtcp2 "$flags" lib/*.c crypto/shared.c crypto/gnutls/gnutls.c
    headers {lib,crypto}/includes/ngtcp2
}

build_curl() {
    local tls=(-DCURL_USE_GNUTLS=ON -DCURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt -DCURL_CA_PATH=none)
    if on_windows; then tls=(-DCURL_USE_SCHANNEL=ON); fi
    cmake -B out -G Ninja -DCMAKE_SYSTEM_NAME="$system" -DCMAKE_C_FLAGS="-O1 $sections" "${tls[@]}" \
        -DCMAKE_FIND_ROOT_PATH="$prefix" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}=ONLY \
        -D{HTTP_ONLY,CMAKE_UNITY_BUILD}=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
        -DCURL_DISABLE_{ALTSVC,AWS,COOKIES,DOH,FORM_API,HSTS,MIME,NETRC,NTLM,WEBSOCKETS,INSTALL,SRP}=ON \
        -DBUILD_{SHARED_LIBS,TESTING,CURL_EXE,EXAMPLES,LIBCURL_DOCS,MISC_DOCS}=OFF \
        -D{ENABLE_CURL_MANUAL,PICKY_COMPILER,USE_NGHTTP2,USE_LIBIDN2}=OFF \
        -DCURL_{USE_LIBPSL,USE_LIBSSH2,ZLIB,BROTLI,ZSTD}=OFF
    cmake --build out
    cp out/lib/libcurl.a "$prefix/lib"
    headers include/curl
}

build_libuv1() {
    if on_windows; then
        precompiled=uv.h library uv "-Iinclude -Isrc -fno-strict-aliasing -D_WIN32_WINNT=0x0A00" src/*.c src/win/*.c
    else
        library uv "-Iinclude -Isrc -fno-strict-aliasing -D_FILE_OFFSET_BITS=64" src/*.c \
            src/unix/{async,core,dl,fs,getaddrinfo,getnameinfo,linux,loop,loop-watcher,pipe,poll,process}.c \
            src/unix/{procfs-exepath,proctitle,signal,stream,tcp,thread,tty,udp}.c \
            src/unix/random-{devurandom,getrandom,sysctl-linux}.c
    fi
    headers include/*
}

# Without its vector code, which is slow to compile: bulk data goes through GnuTLS.
build_libsodium() {
    local flags="-DCONFIGURED -DSODIUM_STATIC -DMINIMAL -DNATIVE_LITTLE_ENDIAN -fno-strict-aliasing -fwrapv -Iinclude/sodium"
    flags="$flags $(have TI_MODE INLINE_ASM WEAK_SYMBOLS ATOMIC_OPS)"
    on_windows && flags=${flags/-DHAVE_WEAK_SYMBOLS=1/}
    on_windows || flags="$flags $(have PTHREAD SYS_RANDOM_H GETRANDOM EXPLICIT_BZERO SYS_MMAN_H MMAP POSIX_MEMALIGN)"
    cp builds/msvc/version.h src/libsodium/include/sodium
    (
        cd src/libsodium || exit
        # shellcheck disable=SC2046
        library sodium "$flags" $(find -- * -name '*.c' | grep -vE 'avx|sse|xmm|sandy2x|aesni|scrypt|salsa20(12|8)|ristretto')
        headers include/sodium.h include/sodium
    )
}

build_libmicrohttpd() {
    local flags
    flags="-DBUILDING_MHD_LIB -Isrc/include $(printf -- '-DSIZEOF_%s ' SIZE_T=8 {,U}INT64_T=8 UNSIGNED_LONG_LONG=8 {,UNSIGNED_}INT=4)"
    flags="$flags $(have {STDBOOL,STDDEF,STDLIB,STDINT,STDIO,STRING,LIMITS,ERRNO,FCNTL,TIME,UNISTD,INTTYPES}_H)"
    flags="$flags $(have SYS_{TYPES,STAT,TIME}_H REAL_BOOL INET6 POLL CALLOC ASSERT SNPRINTF __FUNC__)"
    if on_windows; then
        flags="$flags -DWINDOWS -DMINGW -DSIZEOF_STRUCT_TIMEVAL_TV_SEC=4 -D_MHD_ITC_SOCKETPAIR -DHAS_FD_SETSIZE_OVERRIDABLE"
        flags="$flags -DMHD_SYS_FD_SETSIZE_=64 -DMHD_USE_W32_THREADS $(have WINSOCK2_H WS2TCPIP_H W32_GMTIME_S)"
    else
        flags="$flags -DLINUX -DSIZEOF_STRUCT_TIMEVAL_TV_SEC=8 -D_MHD_ITC_PIPE -DMHD_SYS_FD_SETSIZE_=1024 -DEPOLL_SUPPORT"
        flags="$flags $(have SYS_{SOCKET,SELECT,UIO}_H NETINET_{IN,TCP}_H ARPA_INET_H POLL_H)"
        flags="$flags -DMHD_USE_POSIX_THREADS $(have PTHREAD_H SIGNAL_H GMTIME_R CLOCK_GETTIME SENDMSG WRITEV EPOLL_CREATE1 SOCK_NONBLOCK)"
    fi
    printf '#define %s\n' '_MHD_static_inline static inline' '_MHD_NORETURN _Noreturn' >MHD_config.h
    precompiled=platform.h library microhttpd "-O1 -DNDEBUG $flags" \
        src/microhttpd/{connection,reason_phrase,daemon,internal,memorypool,response,tsearch}.c \
        src/microhttpd/mhd_{mono_clock,str,send,sockets,itc,compat,panic,threads}.c
    headers src/include/microhttpd.h
}

build_sqlite3() {
    make -f Makefile.linux-gcc TOP=. BCC=gcc sqlite3.c
    library sqlite3 "-O1 $(have USLEEP) $(printf -- '-DSQLITE_OMIT_%s ' LOAD_EXTENSION DEPRECATED JSON)" sqlite3.c
    headers sqlite3.h
}

# Only the compressors of levels 1 to 4; a higher level falls back on them.
build_libzstd() {
    library zstd "-DZSTD_DISABLE_ASM -DDYNAMIC_BMI2=0 -DZSTD_NO_TRACE -DZSTD_LEGACY_SUPPORT=0
        $(printf -- '-DZSTD_EXCLUDE_%s_BLOCK_COMPRESSOR ' GREEDY LAZY LAZY2 BTLAZY2 BTOPT BTULTRA)" \
        lib/{common,compress,decompress}/*.c
    headers lib/zstd{,_errors}.h
}

build_jansson() {
    sed 's/@json_inline@/inline/; s/@json_have_[a-z_]*@/1/' src/jansson_config.h.in >src/jansson_config.h
    touch src/jansson_private_config.h
    sed -i 's/"I64d"/"lld"/' src/jansson.h # MinGW has a printf of its own
    library jansson "-Isrc -DUSE_URANDOM -DUSE_WINDOWS_CRYPTOAPI
        $(have {STDINT,UNISTD,FCNTL,SCHED,SYS_TYPES,SYS_STAT,SYS_TIME}_H ATOMIC_BUILTINS OPEN CLOSE READ)" src/*.c
    headers src/jansson{,_config}.h
}

build_miniupnpc() {
    sed "s|OS/version|$system|; s|\"version\"|\"$(cat VERSION)\"|" miniupnpcstrings.h.in >miniupnpcstrings.h
    library miniupnpc "-Iinclude -DMINIUPNP_STATICLIB -DMINIUPNPC_SET_SOCKET_TIMEOUT -DMINIUPNPC_GET_SRC_ADDR" \
        src/{addr_is_reserved,connecthostport,igd_desc_parse,portlistingparse,receivedata}.c \
        src/mini{soap,ssdpc,upnpc,wget,xml}.c src/upnp{commands,dev,errors,replyparse}.c
    cp -rT include "$prefix/include/miniupnpc"
}

build_libnatpmp() {
    if on_windows; then
        library natpmp "-DWIN32 -DNATPMP_STATICLIB" {natpmp,getgateway,wingettimeofday}.c
    else
        library natpmp "" {natpmp,getgateway}.c
    fi
    headers natpmp{,_declspec}.h
}

build_qrencode() {
    library qrencode "-O1 -DSTATIC_IN_RELEASE=static -DVERSION=\"4\" $(printf -- '-D%s_VERSION=0 ' MAJOR MINOR MICRO)" \
        {bitstream,mask,mmask,mqrspec,qrencode,qrinput,qrspec,rsecc,split}.c
    headers qrencode.h
}

# libsodium's own Argon2 takes only one lane.
build_argon2() {
    library argon2 "-Iinclude -DARGON2_NO_THREADS" src/{argon2,core,encoding,opt,thread,blake2/blake2b}.c
    headers include/argon2.h
}

build_zlib() {
    library z "$(have UNISTD_H)" {adler32,compress,crc32,deflate,inffast,inflate,inftrees,trees,uncompr,zutil}.c \
        gz{close,lib,read,write}.c
    headers zlib.h zconf.h
}

build_cmocka() {
    library cmocka "-O0 -Iinclude -DCMOCKA_STATIC $(have {INTTYPES,SIGNAL,STRINGS,UNISTD}_H GCC_THREAD_LOCAL_STORAGE {,V}SNPRINTF)" \
        src/cmocka.c
    headers include/cmocka.h
}
