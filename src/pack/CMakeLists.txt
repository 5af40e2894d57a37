hotstart_add_layer(
  format.cpp
  hub_index.cpp
  pack.cpp
  writer.cpp
)
