add_library(memo_plugin MODULE plugin.cpp)
target_link_libraries(memo_plugin PRIVATE hotstart::hotstart)

hotstart_add_test(memo_test
  contract_test.cpp flight_test.cpp lru_cache_test.cpp memo_test.cpp model_test.cpp)
target_compile_definitions(memo_test PRIVATE HOTSTART_MEMO_PLUGIN="$<TARGET_FILE:memo_plugin>")
add_dependencies(memo_test memo_plugin)
