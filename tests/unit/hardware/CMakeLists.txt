gpuopt_unit_test(hardware_tests SOURCES meter_test.cpp sensors_test.cpp
  LIBRARIES analysis_fixtures gpuopt_calibration gpuopt_hardware)
