find_package(nlohmann_json REQUIRED)
hotstart_add_test(key_test file_test.cpp key_test.cpp)
target_link_libraries(key_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(key_test PRIVATE VECTORS="${PROJECT_SOURCE_DIR}/tests/vectors/keys.json")
