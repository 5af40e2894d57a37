# The library is compiled once. The shared library exports its public part; the command line, the
# Python module and the tests link hotstart_core, and may include the headers under src/.
add_library(hotstart_objects OBJECT)
target_include_directories(hotstart_objects PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(hotstart_objects PUBLIC HOTSTART_VERSION="${PROJECT_VERSION}")
target_link_libraries(hotstart_objects PUBLIC
  Threads::Threads OpenSSL::Crypto PkgConfig::xxhash fmt::fmt tomlplusplus::tomlplusplus
  ${CMAKE_DL_LIBS})

add_subdirectory(encoding)
add_subdirectory(os)
add_subdirectory(sync)

add_library(hotstart_core STATIC)
target_link_libraries(hotstart_core PUBLIC hotstart_objects)
