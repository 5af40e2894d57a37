include(CheckCXXSymbolExists)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)

# xxHash picks AVX2 or AVX-512 at run time only if it was built with its dispatcher.
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::xxhash)
check_cxx_symbol_exists(XXH3_128bits_dispatch xxh_x86dispatch.h HOTSTART_XXHASH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)
