# The C interface is a thin library of its own, because its soname must outlast libhotstart's, which
# changes with the C++ interface. Each release's libhotstart_c.so.1 loads that release's libhotstart.
hotstart_add_client_library(c cache.cpp entry.cpp files.cpp key.cpp status.cpp)
target_compile_definitions(hotstart_c_objects PRIVATE HOTSTART_VERSION="${PROJECT_VERSION}")
target_include_directories(hotstart_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(hotstart_c PRIVATE hotstart)
target_link_options(hotstart_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(hotstart_c PROPERTIES
  VERSION 1.${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
