find_program(HOTSTART_TEST_CLANG NAMES clang-19 clang REQUIRED)

hotstart_add_test(jit_test discovery_test.cpp faults_test.cpp shared_library_test.cpp)
cmake_path(GET HOTSTART_TEST_CLANG FILENAME clang_name)
target_compile_definitions(jit_test PRIVATE HOTSTART_TEST_CLANG="${clang_name}")

if(HOTSTART_BUILD_EXAMPLES)
  add_test(NAME Examples.Demo COMMAND hotstart_demo)
  add_test(NAME Examples.SharedLibrary COMMAND shared_library_example)
  set_tests_properties(Examples.SharedLibrary PROPERTIES
    ENVIRONMENT HOTSTART_DIR=${CMAKE_CURRENT_BINARY_DIR}/example-cache)
endif()
