add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports overlapping copies in plain std::string concatenation, where there are none.
  add_compile_options(-Wno-restrict)
endif()
if(HOTSTART_WERROR)
  add_compile_options(-Werror)
endif()
