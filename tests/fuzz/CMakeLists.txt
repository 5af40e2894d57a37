# `./dev fuzz` builds it, with clang.
add_executable(fuzzer EXCLUDE_FROM_ALL parsers.cpp)
target_link_libraries(fuzzer PRIVATE hotstart_mirror)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
