find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_library(gpuopt_report STATIC
  finding_wording.cpp
  findings_json.cpp
  html_charts.cpp
  html_markup.cpp
  html_view.cpp
  job_folder.cpp
  job_recorder.cpp
  json_view.cpp
  kill_advice.cpp
  kill_json.cpp
  kill_wording.cpp
  parallel_json.cpp
  parallel_sections.cpp
  parallel_use.cpp
  patterns.cpp
  perfetto_calls.cpp
  perfetto_tracks.cpp
  perfetto_view.cpp
  perfetto_writer.cpp
  process_recorder.cpp
  prometheus_view.cpp
  report_model.cpp
  saved_job.cpp
  sections.cpp
  status_view.cpp
  summary_view.cpp
  text_view.cpp
  time_json.cpp
  time_sections.cpp
  time_use.cpp
  wording.cpp)
target_link_libraries(gpuopt_report
  PUBLIC gpuopt_checkpoint gpuopt_cluster gpuopt_findings gpuopt_hardware gpuopt_kernel gpuopt_timeline
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
