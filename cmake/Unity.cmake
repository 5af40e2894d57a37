# Most of a file's compile time, and nearly all of its lint time, goes on the standard headers. So
# the files of one directory are compiled as one unit, and must not define the same private name.
# -DHOTSTART_UNITY=OFF compiles each by itself.
option(HOTSTART_UNITY "Compile the files of each directory as one unit" ON)
set(CMAKE_UNITY_BUILD ${HOTSTART_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Adds the current directory's part of the library.
function(hotstart_add_layer)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME layer)
  target_sources(hotstart_objects PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} TARGET_DIRECTORY hotstart_objects
    PROPERTIES UNITY_GROUP ${layer})
endfunction()
