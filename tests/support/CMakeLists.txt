add_library(hotstart_test_support STATIC child.cpp faults.cpp main.cpp temp_dir.cpp)
target_include_directories(hotstart_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(hotstart_test_support PUBLIC hotstart_core GTest::gtest rapidcheck)

add_executable(no_ptrace no_ptrace.cpp)
target_link_libraries(no_ptrace PRIVATE PkgConfig::seccomp)
