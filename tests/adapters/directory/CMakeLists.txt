hotstart_add_test(directory_test
  equipment_test.cpp listing_test.cpp ninja_files_test.cpp synced_directory_test.cpp
  sharing_test.cpp)
target_link_libraries(directory_test PRIVATE hotstart_directory GTest::gmock)
if(NOT TARGET hotstart_cli)
  return()
endif()

target_sources(directory_test PRIVATE build_tools_test.cpp command_test.cpp inputs_test.cpp)
target_compile_definitions(directory_test PRIVATE HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>"
  HOTSTART_NO_PTRACE="$<TARGET_FILE:no_ptrace>")
add_dependencies(directory_test hotstart_cli no_ptrace)

if(TARGET hotstart::nvrtc_toolkit)
  add_executable(nvrtc_program nvrtc_program.cpp)
  target_link_libraries(nvrtc_program PRIVATE hotstart::nvrtc_toolkit ${HOTSTART_NVRTC_LIBRARY})
  hotstart_add_jit_test(directory_nvrtc_test nvrtc_test.cpp)
  target_compile_definitions(directory_nvrtc_test PRIVATE
    HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>" NVRTC_PROGRAM="$<TARGET_FILE:nvrtc_program>")
  add_dependencies(directory_nvrtc_test hotstart_cli nvrtc_program)
endif()

if(TARGET hotstart::opencl_toolkit)
  add_executable(pocl_program pocl_program.cpp)
  target_link_libraries(pocl_program PRIVATE hotstart::opencl_toolkit)
  hotstart_add_jit_test(directory_pocl_test pocl_test.cpp)
  target_compile_definitions(directory_pocl_test PRIVATE
    HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>" POCL_PROGRAM="$<TARGET_FILE:pocl_program>")
  add_dependencies(directory_pocl_test hotstart_cli pocl_program)
endif()
