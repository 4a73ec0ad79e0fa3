find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_library(gpuopt_hardware STATIC
  amd_cards.cpp
  card.cpp
  intel_cards.cpp
  logger.cpp
  meter.cpp
  nvidia_cards.cpp
  pci.cpp
  profile.cpp
  sampler.cpp)
target_link_libraries(gpuopt_hardware
  PUBLIC gpuopt_timeline
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS}
    $<TARGET_NAME_IF_EXISTS:gpuopt::nvml_headers>)
