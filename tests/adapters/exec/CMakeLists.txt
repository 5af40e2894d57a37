hotstart_add_test(exec_test parsing_test.cpp)
if(NOT TARGET hotstart_cli)
  return()
endif()

target_sources(exec_test PRIVATE
  compilers_test.cpp exec_test.cpp tools_test.cpp tracer_test.cpp untraced_test.cpp)
target_compile_definitions(exec_test PRIVATE HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>"
  HOTSTART_NO_PTRACE="$<TARGET_FILE:no_ptrace>")
add_dependencies(exec_test hotstart_cli)
target_link_libraries(exec_test PRIVATE hotstart_exec)
hotstart_test_untraced(exec_test Exec.*:ExecGcc.*:ExecCuda.*)

find_program(HOTSTART_TEST_NVCC nvcc)
if(HOTSTART_TEST_NVCC)
  message(STATUS "Testing exec with ${HOTSTART_TEST_NVCC} and ptxas")
  cmake_path(GET HOTSTART_TEST_NVCC PARENT_PATH cuda_programs)
  target_sources(exec_test PRIVATE cuda_test.cpp)
  set_source_files_properties(cuda_test.cpp PROPERTIES
    COMPILE_DEFINITIONS HOTSTART_TEST_CUDA_BIN="${cuda_programs}")
else()
  message(STATUS "nvcc was not found, so exec is not tested with nvcc and ptxas")
endif()
