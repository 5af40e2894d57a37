cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(CHECKOUT)
  add_subdirectory(${CHECKOUT} hotstart)
else()
  find_package(hotstart ${VERSION} REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE hotstart::hotstart)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
