# Turns each file in web/ into a row of generated/web_files.h, so that the dashboard is part of the binary.
file(GLOB web_files CONFIGURE_DEPENDS web/[a-z]*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files})
set(web_rows "")
foreach(path IN LISTS web_files)
    cmake_path(GET path FILENAME name)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND web_rows "{\"/${name}\", \"${escaped}\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/web_files.h CONTENT "${web_rows}")

# These still fill a ph_error by position.
set_source_files_properties(src/nodera/export.c src/nodera/node.c src/nodera/tunnel.c src/nodera/fetch.c
                            src/control/control.c PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
