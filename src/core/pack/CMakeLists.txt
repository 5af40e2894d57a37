hotstart_add_layer(
  format.cpp
  pack.cpp
  writer.cpp
)
