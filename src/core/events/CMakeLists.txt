hotstart_add_layer(
  event.cpp
  stream.cpp
)
