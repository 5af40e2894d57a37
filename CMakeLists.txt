cmake_minimum_required(VERSION 3.22)
project(hotstart VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "The compile-once cache for JIT and ML compilers")

option(HOTSTART_BUILD_TESTS "Build the tests" OFF)
option(HOTSTART_BUILD_BENCH "Build the benchmarks" OFF)
option(HOTSTART_BUILD_PYTHON "Build the Python package" OFF)
option(HOTSTART_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Warnings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)

if(HOTSTART_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(HOTSTART_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
