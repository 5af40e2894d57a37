target_sources(hotstart_objects PRIVATE
  digest_table.cpp
  encoding.cpp
  file_digest.cpp
  host.cpp
  key.cpp
  value.cpp
)
