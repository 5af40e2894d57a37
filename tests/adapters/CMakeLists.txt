find_program(HOTSTART_TEST_CLANG NAMES clang-19 clang REQUIRED)

hotstart_add_test(jit_test discovery_test.cpp faults_test.cpp shared_library_test.cpp)
cmake_path(GET HOTSTART_TEST_CLANG FILENAME clang_name)
target_compile_definitions(jit_test PRIVATE HOTSTART_TEST_CLANG="${clang_name}")
# Without tracing, a compile through a script is not stored.
hotstart_test_untraced(jit_test
  *-*OnThePath*:*BehindAWrapper*:*ShareOneRealCompile*:*DiffersOnEachRun*:*AfterCtrlC*)

if(HOTSTART_BUILD_EXAMPLES)
  add_test(NAME Examples.Demo COMMAND hotstart_demo)
  add_test(NAME Examples.SharedLibrary COMMAND shared_library_example)
  set_tests_properties(Examples.SharedLibrary PROPERTIES
    ENVIRONMENT HOTSTART_DIR=${CMAKE_CURRENT_BINARY_DIR}/example-cache)
endif()

# `./dev test jit` builds this target, and runs the tests with the label jit.
add_custom_target(hotstart_jit_tests)

# hotstart_add_jit_test(NAME SOURCE...) is hotstart_add_test for `./dev test jit`.
function(hotstart_add_jit_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE hotstart_test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300 LABELS jit)
  add_dependencies(hotstart_jit_tests ${name})
endfunction()

# Runs NAME_example cold and then warm; see example_test.sh.
function(hotstart_add_jit_example_test name)
  if(HOTSTART_BUILD_EXAMPLES)
    add_test(NAME Examples.${name} COMMAND
      ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/example_test.sh $<TARGET_FILE:${name}_example>)
    set_tests_properties(Examples.${name} PROPERTIES TIMEOUT 300 LABELS jit)
    add_dependencies(hotstart_jit_tests ${name}_example)
  endif()
endfunction()

hotstart_add_jit_test(object_store_test object_store_test.cpp)
hotstart_add_jit_example_test(object_store)

foreach(component IN LISTS hotstart_components)
  add_subdirectory(${component})
endforeach()
