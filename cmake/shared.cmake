# Defines the targets `libraries` and `cmocka` from what the system has installed.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_link_options(-pie LINKER:--as-needed LINKER:-z,relro)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET
                  libuv gnutls libsodium libmicrohttpd libcurl jansson zlib sqlite3 libzstd miniupnpc libqrencode
                  libargon2)
include(cmake/ngtcp2.cmake)
add_library(libraries INTERFACE)
target_link_libraries(libraries INTERFACE quic PkgConfig::libraries natpmp m)
if(PORTHOLE_TESTS)
    pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
    add_library(cmocka ALIAS PkgConfig::cmocka)
endif()
