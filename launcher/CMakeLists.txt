find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

add_library(gpuopt_launch STATIC
  run/arguments.cpp
  run/elf_file.cpp
  run/preload.cpp
  run/program.cpp
  run/torchrun.cpp)
target_link_libraries(gpuopt_launch PUBLIC gpuopt_protocol)

# It runs before every job, in the job's environment, so it loads no library but libc.
add_executable(gpuopt-run run/main.cpp)
target_link_libraries(gpuopt-run PRIVATE gpuopt_launch)
target_link_options(gpuopt-run PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)

add_library(gpuopt_processes STATIC
  processes/census.cpp
  processes/readers.cpp
  processes/signals.cpp)
target_link_libraries(gpuopt_processes PUBLIC gpuopt_protocol gpuopt_timeline)

add_library(gpuopt_nodes STATIC
  nodes/claim.cpp
  nodes/liveness.cpp
  nodes/requests.cpp)
target_include_directories(gpuopt_nodes SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(gpuopt_nodes PUBLIC gpuopt_cluster gpuopt_processes PRIVATE fmt::fmt)

add_library(gpuopt_watcher STATIC
  watcher/console.cpp
  watcher/drainer.cpp
  watcher/inbox.cpp
  watcher/job.cpp
  watcher/job_folder.cpp
  watcher/job_log.cpp
  watcher/metrics_file.cpp
  watcher/orders.cpp
  watcher/outreach.cpp
  watcher/peers.cpp
  watcher/process_handle.cpp
  watcher/segment_reader.cpp
  watcher/watcher.cpp)
target_link_libraries(gpuopt_watcher
  PUBLIC gpuopt_nodes gpuopt_processes gpuopt_protocol gpuopt_report Threads::Threads
  PRIVATE spdlog::spdlog)

find_package(nlohmann_json 3.9 REQUIRED)
add_library(gpuopt_compare STATIC
  compare/input.cpp
  compare/judgement.cpp
  compare/runner.cpp
  compare/supervisor.cpp
  compare/views.cpp)
target_include_directories(gpuopt_compare SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(gpuopt_compare
  PUBLIC gpuopt_hardware gpuopt_launch gpuopt_processes gpuopt_report
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

add_library(gpuopt_devices STATIC
  devices/calibrate.cpp
  devices/inventory.cpp
  devices/inventory_views.cpp)
target_link_libraries(gpuopt_devices
  PUBLIC gpuopt_calibration gpuopt_report
  PRIVATE gpuopt_protocol fmt::fmt nlohmann_json::nlohmann_json)

add_executable(gpuopt
  command/find_job.cpp
  command/job_control.cpp
  command/job_status.cpp
  command/kill.cpp
  command/main.cpp
  command/node_status.cpp
  command/progress.cpp
  command/questions.cpp
  command/report.cpp
  command/shutdown.cpp
  command/slurm.cpp
  command/status.cpp
  compare/compare.cpp
  doctor/doctor.cpp
  doctor/job_checks.cpp
  doctor/machine_checks.cpp
  reference/completions.cpp
  reference/describe.cpp
  reference/man_page.cpp)
target_link_libraries(gpuopt PRIVATE
  gpuopt_compare gpuopt_devices gpuopt_watcher CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

foreach(program gpuopt gpuopt-run)
  target_compile_definitions(${program} PRIVATE GPUOPT_VERSION="${PROJECT_VERSION}")
endforeach()
add_dependencies(gpuopt-run gpuopt gpuopt_preload)
