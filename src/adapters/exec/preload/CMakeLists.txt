# It goes into programs that know nothing of a sanitizer's runtime, or of libstdc++.
string(REGEX REPLACE "-f(no-)?sanitize[^ ]*" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")

# Makes the tree that kPreloadTail in src/toolchain/preload.hpp describes.
function(hotstart_add_preload target tree)
  add_library(${target} MODULE EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -O2 -fno-exceptions -U_GLIBCXX_ASSERTIONS)
  # Every process of a job pays for each segment and each relocation.
  target_link_options(${target} PRIVATE
    -nostartfiles LINKER:--as-needed,-z,noseparate-code,-z,norelro)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME hotstart-preload LIBRARY_OUTPUT_DIRECTORY ${tree}/${CMAKE_SYSTEM_PROCESSOR})

  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    # glibc has two more names for this platform. An empty library needs no 32-bit toolchain.
    file(MAKE_DIRECTORY ${tree}/haswell ${tree}/xeon_phi ${tree}/i686)
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${target}> ${tree}/haswell
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${target}> ${tree}/xeon_phi
      COMMAND ${CMAKE_CXX_COMPILER} -m32 -shared -nostdlib -x c++ /dev/null
              -o ${tree}/i686/libhotstart-preload.so)
  endif()
endfunction()

set(top ${PROJECT_BINARY_DIR}/lib/hotstart/preload)
hotstart_add_preload(hotstart_preload ${top} library.cpp)
hotstart_add_preload(hotstart_preload_watching ${top}/watching library.cpp watch.cpp)
target_link_libraries(hotstart_preload_watching PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(hotstart_preload hotstart_preload_watching)
