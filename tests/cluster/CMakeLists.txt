set(GPUOPT_PROMTOOL "" CACHE FILEPATH "Prometheus's promtool, for the tests of the metrics")

if(GPUOPT_HAVE_NCCL)
  find_library(GPUOPT_NCCL_LIBRARY libnccl.so.2 HINTS ${GPUOPT_NCCL_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
endif()
file(CONFIGURE OUTPUT tools.json CONTENT [[{"promtool": "@GPUOPT_PROMTOOL@",
"nccl": "@GPUOPT_NCCL_LIBRARY@", "hipcc": "@GPUOPT_HIPCC@", "python": "@GPUOPT_FRAMEWORKS_PYTHON@"}]] @ONLY)
gpuopt_pytest_folder()
