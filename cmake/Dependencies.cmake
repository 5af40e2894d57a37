include(CheckCXXSymbolExists)
include(${CMAKE_CURRENT_LIST_DIR}/Prerequisites.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
# Both are used as headers, since each shared library costs every start a tenth of a millisecond.
add_library(hotstart_header_libraries INTERFACE IMPORTED)
target_link_libraries(hotstart_header_libraries INTERFACE fmt::fmt-header-only)
target_include_directories(hotstart_header_libraries INTERFACE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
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

# Programs take zstd from its archive too, which a shared library could not link.
find_library(HOTSTART_ZSTD_LIBRARY NAMES libzstd.a zstd NAMES_PER_DIR HINTS ${zstd_LIBDIR} REQUIRED)
add_library(hotstart_zstd INTERFACE IMPORTED)
target_link_libraries(hotstart_zstd INTERFACE
  $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${HOTSTART_ZSTD_LIBRARY},PkgConfig::zstd>)

# xxHash picks AVX2 or AVX-512 at run time only if it was built with its dispatcher.
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::xxhash)
check_cxx_symbol_exists(XXH3_128bits_dispatch xxh_x86dispatch.h HOTSTART_XXHASH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)
