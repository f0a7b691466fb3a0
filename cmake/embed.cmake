# Makes the files that fit GLOB part of the binary. Each becomes a row of generated/HEADER: its name, which is PREFIX and
# the PART of its path that cmake_path gives, and its content.
function(embed_files header glob prefix part)
    file(GLOB files CONFIGURE_DEPENDS ${glob})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
    set(rows "")
    foreach(path IN LISTS files)
        cmake_path(GET path ${part} name)
        file(READ ${path} hex HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
        string(APPEND rows "{\"${prefix}${name}\", \"${escaped}\"},\n")
    endforeach()
    file(CONFIGURE OUTPUT generated/${header} CONTENT "${rows}")
endfunction()
