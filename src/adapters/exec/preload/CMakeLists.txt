# The tree that kPreloadTail in src/toolchain/preload.hpp describes.
set(tree ${PROJECT_BINARY_DIR}/lib/hotstart/preload)
set(file libhotstart-preload.so)

# It goes into programs that know nothing of a sanitizer's runtime, or of libstdc++.
string(REGEX REPLACE "-f(no-)?sanitize[^ ]*" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
add_library(hotstart_preload MODULE EXCLUDE_FROM_ALL library.cpp)
target_include_directories(hotstart_preload PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(hotstart_preload PRIVATE -O2 -fno-exceptions -U_GLIBCXX_ASSERTIONS)
# Every process of a job pays for each segment and each relocation.
target_link_options(hotstart_preload PRIVATE
  -nostartfiles LINKER:--as-needed,-z,noseparate-code,-z,norelro)
set_target_properties(hotstart_preload PROPERTIES
  OUTPUT_NAME hotstart-preload LIBRARY_OUTPUT_DIRECTORY ${tree}/${CMAKE_SYSTEM_PROCESSOR})

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # glibc has two more names for this platform. An empty library needs no 32-bit toolchain.
  file(MAKE_DIRECTORY ${tree}/haswell ${tree}/xeon_phi ${tree}/i686)
  add_custom_command(TARGET hotstart_preload POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:hotstart_preload> ${tree}/haswell
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:hotstart_preload> ${tree}/xeon_phi
    COMMAND ${CMAKE_CXX_COMPILER} -m32 -shared -nostdlib -x c++ /dev/null -o ${tree}/i686/${file})
endif()
