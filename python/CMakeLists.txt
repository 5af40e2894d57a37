find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED)

nanobind_add_module(hotstart_native NB_DOMAIN hotstart NOMINSIZE NB_SUPPRESS_WARNINGS
  bindings/cache.cpp
  bindings/cached_function.cpp
  bindings/conditions.cpp
  bindings/entry.cpp
  bindings/errors.cpp
  bindings/events.cpp
  bindings/identity.cpp
  bindings/interpreter.cpp
  bindings/kernel_inputs.cpp
  bindings/key.cpp
  bindings/log.cpp
  bindings/lookup_gate.cpp
  bindings/directory.cpp
  bindings/module.cpp
  bindings/parameters.cpp
  bindings/result_table.cpp
  bindings/toolchain.cpp
  bindings/tracer.cpp
  bindings/value.cpp
  bindings/workers.cpp
)
target_link_libraries(hotstart_native PRIVATE hotstart_directory)
# nanobind's own sources are not ours to warn about.
target_compile_options(nanobind-static PRIVATE -w)
# The module shares no symbol with a libhotstart of another version in the same process.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/bindings/exports.map)
target_link_options(hotstart_native PRIVATE LINKER:--version-script=${exports})

# The build tree holds an importable package: the module, among links to the Python sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/hotstart)
set_target_properties(hotstart_native PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})
hotstart_use_net_module(hotstart_native)
file(MAKE_DIRECTORY ${package})
file(GLOB old_links ${package}/*)
foreach(link IN LISTS old_links)
  if(IS_SYMLINK ${link} AND NOT EXISTS ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/hotstart hotstart/*)
list(REMOVE_ITEM sources __pycache__)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/hotstart/${name} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/_bin SYMBOLIC)

add_executable(hotstart_launcher launcher.cpp)
target_link_options(hotstart_launcher PRIVATE LINKER:--as-needed)

# All that goes into a wheel.
add_custom_target(hotstart_python DEPENDS hotstart_native)
if(SKBUILD)
  add_dependencies(hotstart_python hotstart_cli hotstart_launcher)
  install(TARGETS hotstart_native LIBRARY DESTINATION hotstart COMPONENT python)
  install(FILES hotstart.pth DESTINATION . COMPONENT python)
  install(TARGETS hotstart_cli RUNTIME DESTINATION hotstart/_bin COMPONENT python)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/hotstart/preload DESTINATION hotstart/_bin
    COMPONENT python)
  if(HOTSTART_BUILD_NET)
    install(TARGETS hotstart_net LIBRARY DESTINATION hotstart/_bin COMPONENT python)
  endif()
  install(PROGRAMS $<TARGET_FILE:hotstart_launcher> RENAME hotstart
    DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()

if(HOTSTART_BUILD_TESTS)
  add_executable(hotstart_cpp_peer ${PROJECT_SOURCE_DIR}/tests/python/cpp_peer.cpp)
  target_link_libraries(hotstart_cpp_peer PRIVATE hotstart_core)
endif()
