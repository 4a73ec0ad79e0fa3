gpuopt_unit_test(cluster_tests SOURCES merge_test.cpp
  LIBRARIES gpuopt_cluster gpuopt_launch gpuopt_replay)
