hotstart_add_test(mirror_test listing_test.cpp mirror_test.cpp sharing_test.cpp)
target_link_libraries(mirror_test PRIVATE hotstart_mirror GTest::gmock)
if(NOT TARGET hotstart_cli)
  return()
endif()

target_sources(mirror_test PRIVATE build_tools_test.cpp command_test.cpp)
target_compile_definitions(mirror_test PRIVATE HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>")
add_dependencies(mirror_test hotstart_cli)

if(TARGET hotstart::opencl_toolkit)
  add_executable(pocl_program pocl_program.cpp)
  target_link_libraries(pocl_program PRIVATE hotstart::opencl_toolkit)
  hotstart_add_jit_test(mirror_pocl_test pocl_test.cpp)
  target_compile_definitions(mirror_pocl_test PRIVATE
    HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>" POCL_PROGRAM="$<TARGET_FILE:pocl_program>")
  add_dependencies(mirror_pocl_test hotstart_cli pocl_program)
endif()
