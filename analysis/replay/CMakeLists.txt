add_library(gpuopt_replay STATIC
  accounts.cpp
  arrivals.cpp
  blocks.cpp
  charts.cpp
  communication.cpp
  contents.cpp
  durations.cpp
  first_touch.cpp
  hook_time.cpp
  intake.cpp
  regions.cpp
  schedule.cpp
  steps.cpp)
target_link_libraries(gpuopt_replay PUBLIC gpuopt_timeline)
