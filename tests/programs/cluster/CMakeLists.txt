if(GPUOPT_NVCC AND GPUOPT_HAVE_NCCL)
  gpuopt_cuda_program(nccl_stand_in PLUGIN SOURCES nccl_stand_in.cu RUNTIME shared
    OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib/nccl NVCC_FLAGS -isystem ${GPUOPT_NCCL_INCLUDE_DIR})
  set_target_properties(nccl_stand_in PROPERTIES OUTPUT_NAME nccl SOVERSION 2)
  gpuopt_cuda_program(ranked-job SOURCES ranked_job.cu RUNTIME shared
    LIBRARIES example_flags nccl_stand_in NVCC_FLAGS -isystem ${GPUOPT_NCCL_INCLUDE_DIR})
endif()

if(TARGET gpuopt::nvml_headers)
  add_library(nvml_stand_in SHARED nvml_stand_in.cpp)
  target_link_libraries(nvml_stand_in PRIVATE gpuopt::nvml_headers)
  set_target_properties(nvml_stand_in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib/nvml)
endif()
