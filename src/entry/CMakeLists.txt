target_sources(hotstart_objects PRIVATE
  draft.cpp
  entry.cpp
  format.cpp
  image.cpp
  inputs.cpp
  member_file.cpp
  private_files.cpp
)
