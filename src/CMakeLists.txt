# The library is compiled once. The shared library exports its public part; the command line, the
# Python module and the tests link hotstart_core, and may include the headers under src/.
add_library(hotstart_objects OBJECT)
set_target_properties(hotstart_objects PROPERTIES UNITY_BUILD_MODE GROUP)
target_include_directories(hotstart_objects PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(hotstart_objects PUBLIC HOTSTART_VERSION="${PROJECT_VERSION}")
target_link_libraries(hotstart_objects PUBLIC
  Threads::Threads hotstart_crypto PkgConfig::xxhash hotstart_zstd PkgConfig::seccomp
  hotstart_header_libraries ${CMAKE_DL_LIBS})

foreach(layer
    base/encoding base/os base/sync
    core/settings core/key core/lease core/entry core/events core/disk core/parcel core/pack
    core/cache remote insight/sinks insight/why api toolchain adapters)
  add_subdirectory(${layer})
endforeach()

add_library(hotstart_core STATIC)
target_link_libraries(hotstart_core PUBLIC hotstart_objects)

if(HOTSTART_BUILD_NET)
  add_subdirectory(remote/module)
endif()

add_library(hotstart SHARED)
add_library(hotstart::hotstart ALIAS hotstart)
target_include_directories(hotstart INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(hotstart INTERFACE cxx_std_20)
target_link_libraries(hotstart PUBLIC Threads::Threads PRIVATE $<BUILD_INTERFACE:hotstart_objects>)
# Never unloaded: its threads, fork handlers and thread-local destructors outlive a dlclose.
target_link_options(hotstart PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
# Before 1.0, a minor release may change the binary interface.
set_target_properties(hotstart PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
hotstart_use_net_module(hotstart)
