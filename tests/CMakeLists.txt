find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(support)

# One executable for each layer: hotstart_add_test(key_test key_test.cpp value_test.cpp)
function(hotstart_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE hotstart_test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 LABELS ${name})
endfunction()

# Runs those tests of NAME once more, where the system forbids tracing.
function(hotstart_test_untraced name filter)
  add_dependencies(${name} no_ptrace)
  add_test(NAME Untraced.${name} COMMAND no_ptrace $<TARGET_FILE:${name}> --gtest_filter=${filter})
  set_tests_properties(Untraced.${name} PROPERTIES TIMEOUT 600)
endfunction()

foreach(part
    base/memo core/settings core/key core/entry core/cache core/chain core/pack remote
    insight/why adapters adapters/exec adapters/directory capi cli
    compatibility package torture fuzz)
  add_subdirectory(${part})
endforeach()
