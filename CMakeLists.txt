cmake_minimum_required(VERSION 3.24)
project(porthole VERSION 0.1.0 LANGUAGES C)

option(PORTHOLE_TESTS "Build the tests, and treat warnings as errors" OFF)
option(PORTHOLE_SANITIZE "Build with ASan and UBSan, and with clang also the fuzzers" OFF)
set(PORTHOLE_TRACKERS "" CACHE STRING "The daemon's trackers where nothing else names any: host:port,...")
set(PORTHOLE_RENDEZVOUS "" CACHE STRING "The same for its rendezvous")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE PORTHOLE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -g)
add_link_options(-pie LINKER:--as-needed LINKER:-z,relro)
if(PORTHOLE_TESTS)
    add_compile_options(-Werror)
endif()
if(PORTHOLE_SANITIZE)
    add_compile_options(-O1 -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link
                        -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
else()
    add_compile_options(-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET
                  libuv gnutls libsodium libmicrohttpd libcurl jansson zlib sqlite3 libzstd miniupnpc libqrencode
                  libargon2)
include(cmake/ngtcp2.cmake)

# Each file in src/cli/commands/ defines one command, named after the file.
file(GLOB command_files CONFIGURE_DEPENDS src/cli/commands/*.c)
list(TRANSFORM command_files REPLACE ".*/(.*)\\.c$" "PH_COMMAND(\\1)\n" OUTPUT_VARIABLE command_rows)
string(JOIN "" command_rows ${command_rows})
file(CONFIGURE OUTPUT generated/command_list.h CONTENT "${command_rows}")

include(cmake/web.cmake)
include(cmake/recipes.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "src/cli/main\\.c$|src/os/[a-z]+/")
if(WIN32)
    set(os_folders win)
elseif(APPLE)
    set(os_folders unix mac)
else()
    set(os_folders unix linux)
endif()
foreach(folder IN LISTS os_folders)
    file(GLOB os_sources CONFIGURE_DEPENDS src/os/${folder}/*.c)
    list(APPEND sources ${os_sources})
endforeach()
add_library(porthole_core STATIC ${sources})
set_source_files_properties(src/nodera/services.c PROPERTIES COMPILE_DEFINITIONS
                            "PORTHOLE_TRACKERS=\"${PORTHOLE_TRACKERS}\";PORTHOLE_RENDEZVOUS=\"${PORTHOLE_RENDEZVOUS}\"")
target_include_directories(porthole_core PUBLIC src ${CMAKE_BINARY_DIR}/generated)
target_link_libraries(porthole_core PUBLIC quic PkgConfig::libraries natpmp m)

add_executable(porthole src/cli/main.c)
target_link_libraries(porthole porthole_core)

include(cmake/install.cmake)

if(PORTHOLE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
