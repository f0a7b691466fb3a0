# Defines the target `quic`: ngtcp2 1.x with its GnuTLS glue, from the system, from scripts/setup.sh, or from source.
add_library(quic INTERFACE)
set(unpacked ${PROJECT_SOURCE_DIR}/build/ngtcp2/usr)
pkg_check_modules(ngtcp2 QUIET IMPORTED_TARGET libngtcp2_crypto_gnutls>=1.11 libngtcp2>=1.11)

if(ngtcp2_FOUND)
    target_link_libraries(quic INTERFACE PkgConfig::ngtcp2)
elseif(EXISTS ${unpacked})
    set(archives ${unpacked}/lib/${CMAKE_LIBRARY_ARCHITECTURE})
    target_include_directories(quic SYSTEM INTERFACE ${unpacked}/include)
    target_link_libraries(quic INTERFACE ${archives}/libngtcp2_crypto_gnutls.a ${archives}/libngtcp2.a)
else()
    include(ExternalProject)
    set(built ${CMAKE_BINARY_DIR}/ngtcp2-built)
    set(archives ${built}/lib/libngtcp2_crypto_gnutls.a ${built}/lib/libngtcp2.a)
    ExternalProject_Add(ngtcp2_source
        GIT_REPOSITORY https://github.com/ngtcp2/ngtcp2.git GIT_TAG v1.11.0 GIT_SHALLOW ON GIT_SUBMODULES ""
        CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${built} -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release
                   -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DENABLE_GNUTLS=ON -DENABLE_OPENSSL=OFF -DENABLE_LIB_ONLY=ON
                   -DENABLE_SHARED_LIB=OFF -DBUILD_TESTING=OFF
        BUILD_BYPRODUCTS ${archives})
    file(MAKE_DIRECTORY ${built}/include)
    add_dependencies(quic ngtcp2_source)
    target_include_directories(quic SYSTEM INTERFACE ${built}/include)
    target_link_libraries(quic INTERFACE ${archives})
endif()
