find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(timeline_libraries REQUIRED IMPORTED_TARGET libdw libelf libxxhash libzstd)

add_library(gpuopt_timeline STATIC
  aggregator.cpp
  block_file.cpp
  cbor_limits.cpp
  devices.cpp
  dwarf_index.cpp
  elf_symbols.cpp
  event_codec.cpp
  event_log.cpp
  file_io.cpp
  launch.cpp
  loads.cpp
  names.cpp
  proc_files.cpp
  queued_work.cpp
  record_decoder.cpp
  recording.cpp
  run_summary.cpp
  secret_names.cpp
  secrets.cpp
  site_resolver.cpp
  site_rules.cpp
  state_codec.cpp
  units.cpp)
target_link_libraries(gpuopt_timeline
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::timeline_libraries Threads::Threads)
