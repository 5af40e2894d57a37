target_sources(hotstart_objects PRIVATE
  background.cpp
  cache.cpp
  compilation.cpp
  core.cpp
  logger.cpp
  seat.cpp
  tier_chain.cpp
)
