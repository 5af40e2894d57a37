hotstart_add_test(entry_test format_test.cpp)
