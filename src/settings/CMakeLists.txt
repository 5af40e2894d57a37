target_sources(hotstart_objects PRIVATE
  config.cpp
  directory.cpp
  nearest.cpp
  schema.cpp
  settings_file.cpp
  units.cpp
)
