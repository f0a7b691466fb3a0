# Defines the targets `libraries` and `cmocka` from the archives that scripts/cross/libraries.sh has built.
add_library(libraries INTERFACE)
add_library(cmocka INTERFACE)
target_include_directories(libraries SYSTEM INTERFACE ${PORTHOLE_LIBRARIES}/include)
target_link_libraries(cmocka INTERFACE ${PORTHOLE_LIBRARIES}/lib/libcmocka.a)
foreach(name curl ngtcp2 gnutls hogweed nettle uv sodium microhttpd sqlite3 zstd jansson miniupnpc natpmp qrencode argon2 z)
    target_link_libraries(libraries INTERFACE ${PORTHOLE_LIBRARIES}/lib/lib${name}.a)
endforeach()
target_compile_definitions(libraries INTERFACE
                           NGTCP2_STATICLIB CURL_STATICLIB MINIUPNP_STATICLIB NATPMP_STATICLIB SODIUM_STATIC)
add_link_options(-static -s -fstack-protector-strong LINKER:--gc-sections)

if(WIN32)
    enable_language(RC)
    configure_file(packaging/windows/porthole.rc.in generated/porthole.rc @ONLY)
    # Every program gets the manifest, the tests too.
    add_library(resources OBJECT ${CMAKE_BINARY_DIR}/generated/porthole.rc)
    target_link_libraries(libraries INTERFACE $<TARGET_OBJECTS:resources> advapi32 bcrypt crypt32 dbghelp iphlpapi
                          ncrypt ntdll ole32 oleaut32 secur32 shell32 userenv uuid winmm ws2_32)
    target_compile_definitions(libraries INTERFACE _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI NOMINMAX
                               _FILE_OFFSET_BITS=64 FD_SETSIZE=2048 _POSIX_THREAD_SAFE_FUNCTIONS)
    # As large a stack as Linux gives.
    add_link_options(LINKER:--stack,8388608)
else()
    add_link_options(LINKER:-z,stack-size=8388608) # musl's threads would get 128 KiB
endif()
