# What `make install` and the .deb hold. The manual and the completions come from the binary's own table of commands.
include(GNUInstallDirs)
set(share ${CMAKE_BINARY_DIR}/share)
add_custom_target(share
    COMMAND ${CMAKE_COMMAND} -E make_directory ${share}
    COMMAND porthole manual > ${share}/porthole.1
    COMMAND porthole completions bash > ${share}/porthole
    COMMAND porthole completions zsh > ${share}/_porthole
    COMMAND porthole completions fish > ${share}/porthole.fish)

install(TARGETS porthole)
install(FILES ${share}/porthole.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${share}/porthole DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${share}/_porthole DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES ${share}/porthole.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES packaging/porthole.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES web/porthole.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
install(FILES packaging/porthole-serve.service DESTINATION lib/systemd/system)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Porthole project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "share a game with a code; the world outlives its host")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Friends join an unmodified game through any NAT, and keep its save too.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION games)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS xdg-utils)
include(CPack)
