hotstart_add_test(settings_test settings_test.cpp url_test.cpp)
