# `./dev test remote` builds this target, and runs the tests with the label remote. They need real
# servers, so nothing else builds or runs them.
add_custom_target(hotstart_remote_tests)
find_program(HOTSTART_TEST_PYTHON NAMES python3 REQUIRED)

add_library(hotstart_test_servers STATIC EXCLUDE_FROM_ALL listener.cpp mock_server.cpp server.cpp)
target_link_libraries(hotstart_test_servers PUBLIC hotstart_test_support)
target_compile_definitions(hotstart_test_servers PRIVATE
  HOTSTART_TEST_PYTHON="${HOTSTART_TEST_PYTHON}"
  HOTSTART_TEST_SERVERS="${CMAKE_CURRENT_SOURCE_DIR}/servers.py")

# hotstart_add_remote_test(NAME SOURCE...). To ctest the program is one test, so that its cases can
# share servers.
function(hotstart_add_remote_test name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE hotstart_test_servers)
  hotstart_use_net_module(${name})
  add_dependencies(hotstart_remote_tests ${name})
  add_test(NAME Remote.${name} COMMAND ${name} --gtest_brief=1 CONFIGURATIONS Remote)
  set_tests_properties(Remote.${name} PROPERTIES TIMEOUT 600 LABELS remote)
endfunction()

hotstart_add_remote_test(fleet_test fleet_test.cpp redis_cluster_test.cpp redis_test.cpp)
hotstart_add_remote_test(store_contract_test contract_test.cpp)
# The network module exports nothing, so what is tested by itself is compiled in.
set(net ${PROJECT_SOURCE_DIR}/src/remote)
hotstart_add_remote_test(web_test aws_credentials_test.cpp http_test.cpp s3_test.cpp
  ${net}/module/ini.cpp ${net}/s3/aws_profile.cpp)
