hotstart_add_layer(
  config.cpp
  directory.cpp
  nearest.cpp
  schema.cpp
  settings_file.cpp
  units.cpp
)
