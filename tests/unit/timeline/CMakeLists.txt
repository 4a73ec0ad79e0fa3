add_library(analysis_fixtures STATIC fixtures.cpp)

gpuopt_unit_test(timeline_tests
  SOURCES lookup_test.cpp recording_test.cpp secrets_test.cpp site_test.cpp
  LIBRARIES analysis_fixtures gpuopt_timeline)
