hotstart_add_jit_test(opencl_test ../kernel_contract.cpp opencl_test.cpp)
target_link_libraries(opencl_test PRIVATE hotstart_opencl_objects)
hotstart_add_jit_example_test(opencl)
if(HOTSTART_BUILD_EXAMPLES)
  set_tests_properties(Examples.opencl PROPERTIES ENVIRONMENT
    "OCL_ICD_VENDORS=pocl.icd;POCL_KERNEL_CACHE=0;POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl")
endif()
