find_package(nlohmann_json REQUIRED)

hotstart_add_test(why_test
  commands_test.cpp
  difference_test.cpp
  reasons_test.cpp
  remote_test.cpp
)
target_link_libraries(why_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(why_test PRIVATE HOTSTART_CLI="$<TARGET_FILE:hotstart_cli>")
add_dependencies(why_test hotstart_cli)
