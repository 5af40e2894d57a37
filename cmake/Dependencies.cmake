include(CheckCXXSymbolExists)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5)

# Loading the shared libcrypto takes as long as all the rest of a process's start, and only a few
# kilobytes of it are used. So the archive is preferred, where the system has one.
pkg_check_modules(hotstart_libcrypto REQUIRED libcrypto)
find_library(HOTSTART_CRYPTO_LIBRARY NAMES libcrypto.a crypto NAMES_PER_DIR
  HINTS ${hotstart_libcrypto_LIBRARY_DIRS} ${hotstart_libcrypto_LIBDIR} REQUIRED
  DOC "OpenSSL's libcrypto, as an archive or a shared library")
add_library(hotstart_crypto INTERFACE IMPORTED)
target_include_directories(hotstart_crypto INTERFACE ${hotstart_libcrypto_INCLUDE_DIRS})
target_link_libraries(hotstart_crypto INTERFACE ${HOTSTART_CRYPTO_LIBRARY})

# xxHash picks AVX2 or AVX-512 at run time only if it was built with its dispatcher.
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::xxhash)
check_cxx_symbol_exists(XXH3_128bits_dispatch xxh_x86dispatch.h HOTSTART_XXHASH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)
