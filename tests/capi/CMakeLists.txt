hotstart_add_jit_test(capi_test cache_test.cpp error_test.cpp key_test.cpp)
target_link_libraries(capi_test PRIVATE hotstart_c_objects)
