hotstart_add_layer(
  digest_table.cpp
  encoding.cpp
  file_digest.cpp
  host.cpp
  key.cpp
  value.cpp
)
