hotstart_add_layer(
  checksum.cpp
  error.cpp
  readable.cpp
  sha256.cpp
)
if(HOTSTART_XXHASH_DISPATCH)
  target_compile_definitions(hotstart_objects PRIVATE HOTSTART_XXHASH_DISPATCH)
endif()
