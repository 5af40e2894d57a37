# LLVM 19, through llvm-config: LLVM's own CMake package needs the C language enabled, and looks for
# a dozen libraries that the shared libLLVM already links.
function(hotstart_find_llvm)
  find_program(HOTSTART_LLVM_CONFIG NAMES llvm-config-19 llvm-config NAMES_PER_DIR
    HINTS ${LLVM_TOOLS_BINARY_DIR} DOC "The llvm-config of LLVM 19")
  execute_process(
    COMMAND ${HOTSTART_LLVM_CONFIG} --version --includedir --has-rtti --link-shared --libfiles
    OUTPUT_VARIABLE answer ERROR_QUIET)
  if(answer MATCHES "^19\\.[^\n]*\n([^\n]*)\nYES\n([^\n]*)\n")
    if(EXISTS "${CMAKE_MATCH_1}/llvm/ExecutionEngine/ObjectCache.h" AND EXISTS "${CMAKE_MATCH_2}")
      add_library(hotstart::orc_toolkit SHARED IMPORTED)
      set_target_properties(hotstart::orc_toolkit PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_MATCH_1}" IMPORTED_LOCATION "${CMAKE_MATCH_2}")
      return()
    endif()
  endif()
  set(hotstart_orc_missing "LLVM 19 was not found as a shared library with headers and RTTI. \
Install llvm-19-dev, or set HOTSTART_LLVM_CONFIG to its llvm-config" PARENT_SCOPE)
endfunction()

if(NOT TARGET hotstart::orc_toolkit)
  hotstart_find_llvm()
endif()
