find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(support)

# One executable for each layer: hotstart_add_test(key_test key_test.cpp value_test.cpp)
function(hotstart_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE hotstart_test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(memo)
add_subdirectory(cli)
add_subdirectory(package)
add_subdirectory(exec)
add_subdirectory(jit)
