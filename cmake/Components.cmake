# The optional components: adapters that link a compiler's toolkit, which libhotstart never does.
# The component NAME is the library hotstart::NAME, and is made of:
#
#   cmake/toolkits/NAME.cmake      Defines the imported target hotstart::NAME_toolkit, or else sets
#                                  hotstart_NAME_missing to the reason. It is installed, and runs
#                                  again for find_package(hotstart COMPONENTS NAME).
#   include/hotstart/jit/NAME.hpp
#   src/adapters/NAME/CMakeLists.txt    Calls hotstart_add_component.
#   tests/adapters/NAME/CMakeLists.txt  Calls hotstart_add_jit_test and hotstart_add_jit_example_test.
#   examples/NAME.cpp
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(default_components auto)
endif()
set(HOTSTART_COMPONENTS "${default_components}" CACHE STRING
  "The optional adapters: a list of names, all, or auto for those whose toolkit is there")

file(GLOB hotstart_known_components CONFIGURE_DEPENDS
  RELATIVE ${CMAKE_CURRENT_LIST_DIR}/toolkits ${CMAKE_CURRENT_LIST_DIR}/toolkits/*.cmake)
list(TRANSFORM hotstart_known_components REPLACE "\\.cmake$" "")

set(wanted_components ${HOTSTART_COMPONENTS})
if(HOTSTART_COMPONENTS MATCHES "^(auto|all)$")
  set(wanted_components ${hotstart_known_components})
endif()

set(hotstart_components)  # Those that are built.
foreach(component IN LISTS wanted_components)
  if(NOT component IN_LIST hotstart_known_components)
    message(FATAL_ERROR "HOTSTART_COMPONENTS: there is no component '${component}'. "
      "There are: ${hotstart_known_components}")
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/toolkits/${component}.cmake)
  if(TARGET hotstart::${component}_toolkit)
    message(STATUS "Building the component ${component}")
    list(APPEND hotstart_components ${component})
  elseif(HOTSTART_COMPONENTS STREQUAL "auto")
    message(STATUS "Leaving out the component ${component}: ${hotstart_${component}_missing}")
  else()
    message(FATAL_ERROR "Cannot build the component ${component}: ${hotstart_${component}_missing}")
  endif()
endforeach()

# hotstart_add_client_library(NAME SOURCE...) makes libhotstart_NAME.so, which may use only what
# libhotstart exports. Tests and benchmarks hold the library's code themselves, and so link
# hotstart_NAME_objects instead.
function(hotstart_add_client_library name)
  add_library(hotstart_${name}_objects OBJECT ${ARGN})
  target_include_directories(hotstart_${name}_objects PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

  add_library(hotstart_${name} SHARED $<TARGET_OBJECTS:hotstart_${name}_objects>)
  add_library(hotstart::${name} ALIAS hotstart_${name})
  target_link_options(hotstart_${name} PRIVATE LINKER:-z,nodelete)
  set_target_properties(hotstart_${name} PROPERTIES
    EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# hotstart_add_component(NAME SOURCE...)
function(hotstart_add_component name)
  hotstart_add_client_library(${name} ${ARGN})
  target_link_libraries(hotstart_${name}_objects PUBLIC hotstart::${name}_toolkit)
  target_link_libraries(hotstart_${name} PUBLIC hotstart hotstart::${name}_toolkit)
  set(exports ${PROJECT_SOURCE_DIR}/src/exports.map)
  target_link_options(hotstart_${name} PRIVATE LINKER:--version-script=${exports})
  get_target_property(soversion hotstart SOVERSION)
  set_target_properties(hotstart_${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${soversion} LINK_DEPENDS ${exports})
endfunction()
