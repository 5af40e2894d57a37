foreach(route IN ITEMS find_package pkg_config add_subdirectory exports headers command_line)
  add_test(NAME Package.${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${route})
  set(environment
    SOURCE_DIR=${PROJECT_SOURCE_DIR}
    BUILD_DIR=${PROJECT_BINARY_DIR}
    LIBDIR=${CMAKE_INSTALL_LIBDIR}
    VERSION=${PROJECT_VERSION}
    WERROR=${HOTSTART_WERROR}
    CXX=${CMAKE_CXX_COMPILER}
    CMAKE_GENERATOR=${CMAKE_GENERATOR}
    CMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
    CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
  set_tests_properties(Package.${route} PROPERTIES
    ENVIRONMENT "${environment}" LABELS package TIMEOUT 900)
endforeach()
